#include "clkit/ops/convolution.hpp"

#include <array>

#include "support/catch.hpp"
#include "support/clfft.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"

using namespace clkit;
using Mode = ConvolutionMode;
using Method = ConvolutionMethod;
using Complex = std::complex<double>;

namespace {

std::array<Index, 4> as_rank_4(const Shape& shape) {
  std::array<Index, 4> result{1, 1, 1, 1};
  std::copy_backward(shape.begin(), shape.end(), result.end());
  return result;
}

std::array<Index, 4> unravel(Index flat, const std::array<Index, 4>& shape) {
  std::array<Index, 4> index{};
  for (int axis = 3; axis >= 0; flat /= shape[axis--]) index[axis] = flat % shape[axis];
  return index;
}

/// The defining sum, one output and one tap at a time.
template <class T>
std::vector<Complex> reference(const std::vector<T>& x, const Shape& shape, const std::vector<T>& h,
                               const Shape& kernel_shape, const Shape& output_shape,
                               const ConvolutionOptions& options) {
  const auto n = as_rank_4(shape);
  const auto k = as_rank_4(kernel_shape);
  const auto tap = [&](Index j) { return options.correlate ? std::conj(Complex{h[j]}) : Complex{h[j]}; };
  Complex total;
  for (Index j = 0; j < std::ssize(h); ++j) total += tap(j);
  std::array<Index, 4> centre{};
  for (int axis = 0; axis < 4; ++axis) {
    const Index given = axis - 4 + std::ssize(options.origin);
    centre[axis] = given >= 0 ? options.origin[given] : k[axis] / 2;
    const Index lead = options.mode == Mode::full ? 0 : std::min(n[axis], k[axis]) - 1;
    if (options.mode == Mode::full || options.mode == Mode::valid)
      centre[axis] = options.correlate ? k[axis] - 1 - lead : lead;
  }
  std::vector<std::array<Index, 4>> taps;
  for (Index j = 0; j < std::ssize(h); ++j) taps.push_back(unravel(j, k));

  std::vector<Complex> result(element_count(output_shape));
  for (Index flat = 0; flat < std::ssize(result); ++flat) {
    const auto i = unravel(flat, as_rank_4(output_shape));
    Complex sum;
    double lost = 0;
    bool covers_gap = false;
    for (Index j = 0; j < std::ssize(h); ++j) {
      Index position = 0;
      bool is_inside = true;
      for (int axis = 0; axis < 4; ++axis) {
        Index at = i[axis] + (options.correlate ? -1 : 1) * (centre[axis] - taps[j][axis]);
        if (options.mode == Mode::circular) at = (at % n[axis] + n[axis]) % n[axis];
        is_inside = is_inside && at >= 0 && at < n[axis];
        position = position * n[axis] + at;
      }
      if (!is_inside) continue;
      const Complex value{x[position]};
      if (std::isfinite(value.real() + value.imag())) {
        sum += tap(j) * value;
      } else {
        covers_gap = true;
        lost += (tap(j) / total).real();
      }
    }
    if (options.nan == NanTreatment::propagate && covers_gap) sum = NAN;
    if (options.nan == NanTreatment::interpolate) sum = 1 - lost < 1e-4 ? NAN : sum / (1 - lost);
    result[flat] = options.normalize ? sum / total : sum;
  }
  return result;
}

/// Runs on views with padded rows, with gaps if asked and then without.
template <class T = float>
void check(Queue& queue, const Shape& shape, const Shape& kernel_shape,
           const ConvolutionOptions& options = {}, bool with_gaps = false) {
  CAPTURE(queue.device().vector_bytes, shape, kernel_shape, options.mode, options.nan, options.correlate,
          options.origin);
  auto kernel = test::noise<T>(element_count(kernel_shape), 3);
  if (options.nan == NanTreatment::interpolate || options.normalize) {
    for (T& tap : kernel) tap = std::abs(tap) + 0.25F;
  }
  Convolution<T> convolve{queue, shape, kernel, kernel_shape, options};
  const auto in_wider_rows = [&](Shape wider) {
    wider.back() += 3;
    return queue.upload(std::vector<T>(element_count(wider), 7), wider);
  };
  const View<T> input = in_wider_rows(shape).sliced(-1, 2, shape.back());
  const Index width = convolve.output_shape().back();
  const Array<T> around_output = in_wider_rows(convolve.output_shape());

  for (int round = with_gaps ? 0 : 1; round < 2; ++round) {
    auto values = test::noise<T>(element_count(shape), 4 + round);
    if (round == 0) {
      values.front() = INFINITY;
      for (std::size_t i = values.size() / 3; i < values.size(); i += values.size() / 5 + 1) values[i] = NAN;
    }
    queue.upload(values, input);
    convolve(queue, input, around_output.sliced(-1, 0, width));
    const auto expected = reference(values, shape, kernel, kernel_shape, convolve.output_shape(), options);
    CHECK(test::relative_error(queue.download(around_output.sliced(-1, 0, width)), expected) <
          (sizeof(std::real(T{})) == 4 ? 1e-6 : 2e-15));
  }
  const std::vector<T> margin = queue.download(around_output.sliced(-1, width, 3));
  CHECK(std::count(margin.begin(), margin.end(), T{7}) == std::ssize(margin));
}

}  // namespace

TEST_CASE("convolution matches the defining sum for random shapes, modes and origins") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  std::mt19937 random{5};
  const auto up_to = [&](Index most) { return 1 + static_cast<Index>(random() % most); };
  for (int trial = 0; trial < 40; ++trial) {
    // Small enough for a few transform lengths, since each is a compile.
    Shape shape{up_to(3), up_to(8), up_to(8)};
    Shape kernel{1 + up_to(7), up_to(8)};
    ConvolutionOptions options{.mode = std::array{Mode::same, Mode::full, Mode::valid}[trial % 3],
                               .correlate = trial % 2 == 1};
    if (options.mode == Mode::valid && (shape[1] - kernel[0]) * (shape[2] - kernel[1]) < 0)
      kernel[1] = shape[2];
    if (options.mode == Mode::same && trial % 4 < 2)
      options.origin = {up_to(kernel[0]) - 1, up_to(kernel[1]) - 1};
    options.method = Method::fourier;
    check(queue, shape, kernel, options, trial % 5 == 0);
  }
}

TEST_CASE("the direct method matches it in every mode and treatment of gaps") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  for (const Mode mode : {Mode::same, Mode::full, Mode::valid, Mode::circular}) {
    for (const Shape& shape : {Shape{2, 37, 150}, Shape{4, 5}}) {
      check(queue, shape, {4, 5}, {.mode = mode, .correlate = mode == Mode::same, .method = Method::direct},
            true);
    }
  }
  check(queue, {2, 5, 20, 21}, {3, 2, 3},
        {.mode = Mode::circular, .nan = NanTreatment::interpolate, .method = Method::direct}, true);
  check(queue, {1000}, {21}, {.nan = NanTreatment::zero, .origin = {2}, .method = Method::direct}, true);
}

TEST_CASE("the direct method is right for rows that end around a vector or a tile") {
  Queue queue{Context{test::native_device()}};
  for (const Mode mode : {Mode::same, Mode::full, Mode::circular}) {
    for (const Index width : {7, 15, 16, 17, 19, 33, 511, 514, 1100})
      check(queue, {2, 21, width}, {4, 5}, {.mode = mode, .method = Method::direct}, width % 2 == 0);
  }
}

TEST_CASE("complex data and kernels") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  check<std::complex<float>>(queue, {2, 9, 11}, {4, 3}, {.correlate = true}, true);
  check<std::complex<float>>(queue, {3, 100}, {7}, {.mode = Mode::circular, .nan = NanTreatment::interpolate},
                             true);
}

TEST_CASE("columns too long for several to share a work-group") {
  Queue queue{Context{test::modest_gpu()}};
  check(queue, {2048, 30}, {1500, 2}, {.mode = Mode::circular, .nan = NanTreatment::zero}, true);
}

TEST_CASE("tiles leave no seams") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  check(queue, {601, 523}, {12, 13}, {.method = Method::fourier}, true);
  check(queue, {2, 149, 134}, {13, 12},
        {.mode = Mode::circular, .nan = NanTreatment::interpolate, .method = Method::fourier}, true);
}

TEST_CASE("circular convolution folds a kernel longer than the period") {
  Queue queue{Context{}};
  check(queue, {15, 21}, {33, 24}, {.mode = Mode::circular, .correlate = true}, true);
}

TEST_CASE("kernels of one and three axes, and with axes of length 1") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  check(queue, {3, 20'001}, {1, 1, 150}, {}, true);
  check(queue, {2, 9, 10, 11}, {6, 5, 6},
        {.nan = NanTreatment::zero, .normalize = true, .method = Method::fourier}, true);
}

TEST_CASE("a kernel longer than local memory") {
  Queue queue{Context{test::modest_gpu()}};
  check(queue, {2, 4500}, {2, 5001}, {.mode = Mode::valid, .nan = NanTreatment::interpolate}, true);
}

TEST_CASE("convolution in double precision") {
  Queue queue{Context{}};
  if (test::skips_double(queue)) return;
  check<double>(queue, {40, 50}, {13, 14}, {.mode = Mode::full, .method = Method::fourier}, true);
  check<double>(queue, {40, 50}, {3, 4}, {.mode = Mode::full}, true);
}

TEST_CASE("clFFT gives the same convolution") {
  Queue queue{Context{}};
  test::with_clfft([&] {
    check(queue, {2, 20, 24}, {5, 6},
          {.mode = Mode::circular, .nan = NanTreatment::interpolate, .engine = FftEngine::clfft}, true);
  });
}

TEST_CASE("the middle of a hole wider than the kernel is NaN, never 0") {
  Queue queue{Context{}};
  std::vector<float> signal(500, 2.F);
  std::fill_n(signal.begin() + 200, 30, NAN);
  const Array<float> output{queue.context(), {500}};
  const ConvolutionOptions options{.nan = NanTreatment::interpolate,
                                   .normalize = true,
                                   .method = GENERATE(Method::direct, Method::fourier)};
  Convolution<float>{queue, {500}, std::vector<float>(21, 1.F), {21}, options}(
      queue, queue.upload(signal, {500}), output);
  std::vector<float> expected(480, 2.F);
  std::fill_n(expected.begin() + 200, 10, NAN);
  CHECK(test::relative_error(queue.download(output.sliced(0, 10, 480)), expected) < 1e-6);
}

TEST_CASE("impossible convolutions are refused with the cause") {
  Queue queue{Context{}};
  CHECK_THROWS_WITH(convolution_shape({5}, {3, 3}, {}), mentions("more axes than the input"));
  CHECK_THROWS_WITH(convolution_shape({5, 0}, {3}, {}), mentions("empty"));
  CHECK_THROWS_WITH(convolution_shape({5, 2}, {3, 3}, {.mode = Mode::valid}), mentions("at least as large"));
  CHECK_THROWS_WITH(convolution_shape({5}, {3}, {.origin = {3}}), mentions("outside the kernel"));
  CHECK_THROWS_WITH((Convolution<float>{queue, {5}, std::vector{1.F, -1.F}, {2}, {.normalize = true}}),
                    mentions("sum is zero"));
  CHECK_THROWS_WITH((Convolution<float>{queue, {5}, std::vector{1.F, NAN}, {2}}), mentions("holds NaN"));
  const Array<float> both{queue.context(), {5}};
  CHECK_THROWS_WITH((Convolution<float>{queue, {5}, std::vector{1.F}, {1}}(queue, both, both)),
                    mentions("overlap"));
}
