#include "clkit/fft/fft.hpp"

#include <numbers>

#include "fft/fused_filter.hpp"
#include "fft/pass_shape.hpp"
#include "support/catch.hpp"
#include "support/clfft.hpp"
#include "support/device.hpp"
#include "support/dft.hpp"
#include "support/numbers.hpp"

using namespace clkit;

namespace {

template <class T>
void check_complex(Queue& queue, const Shape& shape, const FftOptions& options = {},
                   FftDirection direction = FftDirection::forward) {
  CAPTURE(queue.device().vector_bytes, shape, options.axes);
  const auto values = test::noise<std::complex<T>>(element_count(shape), 1);
  const auto input = queue.upload(values, shape);
  const Array<std::complex<T>> output{queue.context(), shape};
  Fft<T> fft{queue, shape, direction, options};
  fft(queue, input, output);
  const auto expected = test::dft(values, shape, options.axes, direction == FftDirection::forward ? -1 : 1);
  CHECK(test::relative_error(queue.download(output), expected) < test::fft_tolerance<T>);
  fft(queue, input, input);
  CHECK(test::relative_error(queue.download(input), expected) < test::fft_tolerance<T>);
}

template <class T>
void check_real(Queue& queue, const Shape& shape, const FftOptions& options = {}) {
  CAPTURE(queue.device().vector_bytes, shape, options.axes);
  const auto values = test::noise<T>(element_count(shape), 2);
  RealFft<T> forward{queue, shape, options};
  const Array<std::complex<T>> spectrum{queue.context(), forward.output_shape()};
  forward(queue, queue.upload(values, shape), spectrum);

  const int halved = options.axes.empty() ? static_cast<int>(shape.size()) - 1 : options.axes.back();
  const auto expected = test::lower_half(test::dft(values, shape, options.axes, -1), shape, halved);
  const Array<T> back{queue.context(), shape};
  InverseRealFft<T>{queue, shape, options}(queue, spectrum, back);
  CHECK(test::relative_error(queue.download(spectrum), expected) < test::fft_tolerance<T>);
  CHECK(test::relative_error(queue.download(back), values) < test::fft_tolerance<T>);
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

TEST_CASE("lines that wait in registers for their turn in local memory") {
  Device device = test::modest_gpu();
  device.compute_units = 1;  // With more, so few lines would be split over two passes instead.
  REQUIRE(shape_pass(device, {.length = 8192}).value().parts > 1);
  Queue queue{Context{device}};
  check_complex<float>(queue, {5, 8192}, {.axes = {1}},
                       GENERATE(FftDirection::forward, FftDirection::inverse));
}

TEST_CASE("a plan follows its arguments from call to call") {
  Queue queue{Context{}};
  const Shape shape{21, 143};
  Fft<float> fft{queue, shape, FftDirection::forward};
  const Array<std::complex<float>> first{queue.context(), shape};
  const Array<std::complex<float>> second{queue.context(), shape};
  const Array<std::complex<float>> wide{queue.context(), {21, 150}};
  const std::vector<View<std::complex<float>>> views{first, second, wide.sliced(1, 0, 143)};
  const auto values = test::noise<std::complex<float>>(element_count(shape), 1);
  const auto expected = test::dft(values, shape, {}, -1);
  for (const auto& [from, to] : {std::pair{0, 1}, {1, 0}, {0, 0}, {1, 1}, {1, 0}, {1, 2}, {2, 2}, {2, 0}}) {
    CAPTURE(from, to);
    queue.upload(values, views[from]);
    fft(queue, views[from], views[to]);
    CHECK(test::relative_error(queue.download(views[to]), expected) < test::fft_tolerance<float>);
  }
}

TEST_CASE("lengths with large prime factors") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  check_complex<float>(queue, {47, 646});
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
  check_complex<double>(queue, {74, 53});
  check_real<double>(queue, {5, 256}, {.axes = {1}});
}

TEST_CASE("clFFT agrees, or refuses with the cause") {
  Queue queue{Context{}};
  test::with_clfft([&] {
    check_complex<float>(queue, {16, 3, 20}, {.axes = {2, 0}, .engine = FftEngine::clfft},
                         FftDirection::inverse);
  });
  CHECK_THROWS_WITH((Fft<float>{queue, {17}, FftDirection::forward, {.engine = FftEngine::clfft}}),
                    mentions("length 17"));
}

TEST_CASE("bad shapes and axes are refused") {
  Queue queue{Context{}};
  CHECK_THROWS_WITH((RealFft<float>{queue, {4, 0}}), mentions("empty"));
  CHECK_THROWS_WITH((RealFft<float>{queue, {4, 4}, {.axes = {2}}}), mentions("axis 2 is out of range"));
  CHECK_THROWS_WITH((RealFft<float>{queue, {4, 4}, {.axes = {1, -1}}}), mentions("named twice"));
}

// Planning picks this layout only for large jobs on a large GPU.
TEST_CASE("a filter with its columns in twins damps a wave, at odd and even sizes") {
  Queue queue{Context{test::modest_gpu()}};
  const Shape shape = GENERATE(Shape{2, 7, 9}, Shape{2, 6, 15}, Shape{2, 7, 10});
  FilterSpec spec{
      .label = "filter", .planes = 2, .response = "ops/gaussian_response.cl", .parameters = {3, 0, 2}};
  Tiling tiling{.order = {1, 0}, .in_twins = true};
  for (const Index length : {shape[1], shape[2]}) {
    spec.axes.push_back({.input = length, .output = length, .is_periodic = true});
    tiling.axes.push_back({.length = length, .hop = length});
  }

  const double down = 2. / static_cast<double>(shape[1]);
  const double along = 3. / static_cast<double>(shape[2]);
  std::vector<float> wave;
  std::vector<double> damped;
  for (Index i = 0; i < element_count(shape); ++i) {
    const Index row = i / shape[2];
    const double turns = down * static_cast<double>(row) + along * static_cast<double>(i) + 0.1;
    wave.push_back(static_cast<float>(std::cos(2 * std::numbers::pi * turns)));
    damped.push_back(wave.back() * std::exp2(-9 * along * along - 4 * down * down));
  }
  const Array<float> output{queue.context(), shape};
  (*make_fused_filter(queue, spec, tiling))(queue, queue.upload(wave, shape).raw(), output.raw());
  CHECK(test::relative_error(queue.download(output), damped) < 1e-6);
}
