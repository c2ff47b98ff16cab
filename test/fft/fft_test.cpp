#include "clkit/fft/fft.hpp"

#include <numbers>

#include "support/catch.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"

using namespace clkit;
using Exact = std::complex<long double>;

namespace {

/// The textbook recursion on the smallest prime factor, which for a prime is the defining sum.
std::vector<Exact> dft(const std::vector<Exact>& x, int sign) {
  const auto n = std::ssize(x);
  if (n == 1) return x;
  Index factor = 2;
  while (n % factor != 0) ++factor;
  std::vector<Exact> roots(n);
  for (Index k = 0; k < n; ++k) roots[k] = std::polar(1.L, sign * 2 * std::numbers::pi_v<long double> * k / n);
  std::vector<Exact> result(n);
  for (Index part = 0; part < factor; ++part) {
    std::vector<Exact> samples;
    for (Index i = part; i < n; i += factor) samples.push_back(x[i]);
    samples = dft(samples, sign);
    for (Index k = 0; k < n; ++k) result[k] += samples[k % (n / factor)] * roots[k * part % n];
  }
  return result;
}

template <class T>
std::vector<Exact> dft(const std::vector<T>& input, const Shape& shape, std::vector<int> axes, int sign) {
  std::vector<Exact> values(input.begin(), input.end());
  for (int axis = 0, all = axes.empty() ? static_cast<int>(shape.size()) : 0; axis < all; ++axis) axes.push_back(axis);
  for (const int axis : axes) {
    const Index stride = Layout::row_major(shape).stride(axis);
    for (Index start = 0; start < std::ssize(values); ++start) {
      if (start / stride % shape[axis] != 0) continue;
      std::vector<Exact> line(shape[axis]);
      for (Index i = 0; i < shape[axis]; ++i) line[i] = values[start + i * stride];
      line = dft(line, sign);
      for (Index i = 0; i < shape[axis]; ++i) values[start + i * stride] = line[i] / static_cast<long double>(sign > 0 ? shape[axis] : 1);
    }
  }
  return values;
}

template <class T>
constexpr double tolerance = std::is_same_v<T, float> ? 1e-6 : 2e-15;

template <class T>
void check_complex(Queue& queue, const Shape& shape, const FftOptions& options = {}, FftDirection direction = FftDirection::forward) {
  CAPTURE(queue.device().vector_bytes, shape, options.axes);
  const auto values = test::noise<std::complex<T>>(element_count(shape), 1);
  const auto input = queue.upload(values, shape);
  const Array<std::complex<T>> output{queue.context(), shape};
  Fft<T> fft{queue, shape, direction, options};
  fft(queue, input, output);
  const auto expected = dft(values, shape, options.axes, direction == FftDirection::forward ? -1 : 1);
  CHECK(test::relative_error(queue.download(output), expected) < tolerance<T>);
  fft(queue, input, input);
  CHECK(test::relative_error(queue.download(input), expected) < tolerance<T>);
}

template <class T>
void check_real(Queue& queue, const Shape& shape, const FftOptions& options = {}) {
  CAPTURE(queue.device().vector_bytes, shape, options.axes);
  const auto values = test::noise<T>(element_count(shape), 2);
  RealFft<T> forward{queue, shape, options};
  const Array<std::complex<T>> spectrum{queue.context(), forward.output_shape()};
  forward(queue, queue.upload(values, shape), spectrum);

  const int halved = options.axes.empty() ? static_cast<int>(shape.size()) - 1 : options.axes.back();
  const Index stride = Layout::row_major(shape).stride(halved);
  const std::vector<Exact> full = dft(values, shape, options.axes, -1);
  std::vector<Exact> expected;
  for (Index i = 0; i < std::ssize(full); ++i) {
    if (i / stride % shape[halved] <= shape[halved] / 2) expected.push_back(full[i]);
  }
  const Array<T> back{queue.context(), shape};
  InverseRealFft<T>{queue, shape, options}(queue, spectrum, back);
  CHECK(test::relative_error(queue.download(spectrum), expected) < tolerance<T>);
  CHECK(test::relative_error(queue.download(back), values) < tolerance<T>);
}

}  // namespace

TEST_CASE("every radix, along and across lines") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  check_complex<float>(queue, {1});
  check_complex<float>(queue, {21, 143});
  check_complex<float>(queue, {3, 360, 19}, {.axes = {1}}, FftDirection::inverse);
  check_complex<float>(queue, {5, 2048}, {.axes = {1}});
}

TEST_CASE("lines longer than local memory") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  check_complex<float>(queue, {2, 30'000}, {.axes = {1}}, FftDirection::inverse);
  check_complex<float>(queue, {8192, 9}, {.axes = {0}});
}

TEST_CASE("lengths with large prime factors") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  check_complex<float>(queue, {134, 149});
  check_complex<float>(queue, {2, 4099}, {.axes = {1}}, FftDirection::inverse);
}

TEST_CASE("real transforms of even, odd and prime lengths, there and back") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  check_real<float>(queue, {11, 400}, {.axes = {1}});
  check_real<float>(queue, {96, 35}, {.axes = {1, 0}});
  check_real<float>(queue, {3, 45}, {.axes = {1}});
  check_real<float>(queue, {67});
}

TEST_CASE("double precision") {
  Queue queue{Context{}};
  if (test::skips_double(queue)) return;
  check_complex<double>(queue, {60, 37});
  check_real<double>(queue, {5, 256}, {.axes = {1}});
}

TEST_CASE("clFFT agrees, or refuses with the cause") {
  Queue queue{Context{}};
  check_complex<float>(queue, {16, 3, 20}, {.axes = {2, 0}, .engine = FftEngine::clfft}, FftDirection::inverse);
  CHECK_THROWS_WITH((Fft<float>{queue, {17}, FftDirection::forward, {.engine = FftEngine::clfft}}), mentions("length 17"));
  release_clfft();
}

TEST_CASE("bad shapes and axes are refused") {
  Queue queue{Context{}};
  CHECK_THROWS_WITH((RealFft<float>{queue, {4, 0}}), mentions("empty"));
  CHECK_THROWS_WITH((RealFft<float>{queue, {4, 4}, {.axes = {2}}}), mentions("axis 2 is out of range"));
  CHECK_THROWS_WITH((RealFft<float>{queue, {4, 4}, {.axes = {1, -1}}}), mentions("named twice"));
}
