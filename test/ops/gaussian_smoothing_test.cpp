#include "clkit/ops/gaussian_smoothing.hpp"

#include <numbers>
#include <random>

#include "support/catch.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"

using namespace clkit;

namespace {

constexpr double pi = std::numbers::pi;

template <class T>
std::vector<T> smooth(Queue& queue, const std::vector<T>& image, const Shape& shape, const Covariance& kernel,
                      const SmoothingOptions& options) {
  const Array<T> output{queue.context(), shape};
  GaussianSmoothing<T>{queue, shape, kernel, options}(queue, queue.upload(image, shape), output);
  return queue.download(output);
}

/// The sum over a well-sampled Gaussian in image space, reweighted around gaps.
template <class T>
std::vector<double> sampled_reference(const std::vector<T>& image, Index height, Index width,
                                      const Covariance& c, const SmoothingOptions& options) {
  const double det = c.xx * c.yy - c.xy * c.xy;
  const auto reach = std::min(static_cast<Index>(9 * std::sqrt(std::max(c.xx, c.yy))), Index{60});
  std::vector<double> sum(image.size());
  std::vector<double> weight(image.size(), 1);
  for (Index dy = -reach; dy <= reach; ++dy) {
    for (Index dx = -reach; dx <= reach; ++dx) {
      const double tap =
          std::exp(-(c.yy * double(dx * dx) - 2 * c.xy * double(dx * dy) + c.xx * double(dy * dy)) /
                   (2 * det)) /
          (2 * pi * std::sqrt(det));
      for (Index i = 0; i < std::ssize(image); ++i) {
        Index y = i / width % height + dy;
        Index x = i % width + dx;
        if (options.edges == Edges::wrap)
          std::tie(y, x) = std::pair{(y + 9 * height) % height, (x + 9 * width) % width};
        if (y < 0 || y >= height || x < 0 || x >= width) continue;
        const double value = image[(i / (height * width) * height + y) * width + x];
        std::isfinite(value) ? sum[i] += tap * value : weight[i] -= tap;
      }
    }
  }
  for (std::size_t i = 0; i < sum.size(); ++i)
    sum[i] = std::isfinite(image[i]) ? options.gain * sum[i] / weight[i] : NAN;
  return sum;
}

/// The periodic kernel of the Gaussian's transform, cut off at the Nyquist frequency, by the defining sum.
std::vector<double> band_limited_kernel(Index height, Index width, const Covariance& c) {
  const auto frequency = [](Index k, Index n) { return double(2 * k < n ? k : k - n) / double(n); };
  std::vector<double> kernel(height * width);
  for (Index k = 0; k < height * width; ++k) {
    const double fy = frequency(k / width, height);
    const double fx = frequency(k % width, width);
    const double gain = std::exp(-2 * pi * pi * (c.xx * fx * fx + 2 * c.xy * fx * fy + c.yy * fy * fy));
    for (Index i = 0; i < height * width; ++i) {
      const Index y = i / width;
      kernel[i] +=
          gain * std::cos(2 * pi * (fy * double(y) + fx * double(i % width))) / double(height * width);
    }
  }
  return kernel;
}

}  // namespace

TEST_CASE("smoothing matches a sampled Gaussian, with and without gaps") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  const SmoothingOptions options{.edges = GENERATE(Edges::zero, Edges::wrap), .gain = 2.5};
  const Covariance kernel{6, -2, 9};
  const Shape shape{2, 131, 67};
  auto image = test::noise<float>(element_count(shape), 6);
  CHECK(test::relative_error(smooth(queue, image, shape, kernel, options),
                             sampled_reference(image, 131, 67, kernel, options)) < 1e-6);
  std::fill_n(image.begin() + 1000, 300, NAN);
  image.back() = -INFINITY;
  CHECK(test::relative_error(smooth(queue, image, shape, kernel, options),
                             sampled_reference(image, 131, 67, kernel, options)) < 1e-6);
}

TEST_CASE("a narrow Gaussian keeps its exact transform, at even, odd and prime sizes") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  const Shape shape = GENERATE(Shape{12, 20}, Shape{15, 9}, Shape{6, 53}, Shape{53, 36});
  const Covariance kernel{0.3, 0.15, 0.1};
  std::vector<float> impulse(element_count(shape));
  impulse[0] = 1;
  CAPTURE(shape);
  CHECK(test::relative_error(smooth(queue, impulse, shape, kernel, {.edges = Edges::wrap}),
                             band_limited_kernel(shape[0], shape[1], kernel)) < 1e-6);
}

TEST_CASE("a kernel far wider than the image") {
  Queue queue{Context{}};
  const Covariance kernel{4e8, 1e8, 2e8};
  auto image = test::noise<float>(Index{7} * 8, 7);
  image[20] = NAN;
  CHECK(test::relative_error(smooth(queue, image, {7, 8}, kernel, {.gain = 3}),
                             sampled_reference(image, 7, 8, kernel, {.gain = 3})) < 1e-6);
}

TEST_CASE("one plan serves kernels from no width to far wider than the image") {
  Queue queue{Context{}};
  const Shape shape{7, 8};
  const std::vector<Covariance> kernels{{6, -2, 9}, {4e8, 1e8, 2e8}, {}, {12, 5, 7}};
  auto image = test::noise<float>(element_count(shape), 7);
  image[20] = NAN;
  const Array<float> input = queue.upload(image, shape);
  const Array<float> output{queue.context(), shape};
  GaussianSmoothing<float> smoothing{queue, shape, kernels};
  for (const int number : {0, 3, 1, 2, 0}) {
    CAPTURE(number);
    const double gain = 1 + number;
    smoothing.use(queue, kernels[number], gain);
    smoothing(queue, input, output);
    std::vector<double> expected = sampled_reference(image, 7, 8, kernels[number], {.gain = gain});
    if (number == 2)
      std::ranges::transform(image, expected.begin(), [&](float value) { return gain * value; });
    CHECK(test::relative_error(queue.download(output), expected) < 1e-6);
  }
  CHECK_THROWS_WITH(smoothing.use(queue, {1, 0, 1}), mentions("not made for"));
}

TEST_CASE("smoothing in double precision") {
  Queue queue{Context{}};
  if (test::skips_double(queue)) return;
  const Covariance kernel{12, 3, 10};
  auto image = test::noise<double>(Index{30} * 41, 8);
  image[77] = NAN;
  CHECK(test::relative_error(smooth(queue, image, {30, 41}, kernel, {}),
                             sampled_reference(image, 30, 41, kernel, {})) < 1e-14);
}

TEST_CASE("a kernel of no width returns the input") {
  Queue queue{Context{}};
  const auto image = test::noise<float>(35, 9);
  CHECK(smooth(queue, image, {5, 7}, {}, {}) == image);
  CHECK_THROWS_WITH(smooth(queue, image, {5, 7}, {1, 2, 1}, {}), mentions("not a Gaussian's covariance"));
  CHECK_THROWS_WITH(smooth(queue, image, {35}, {}, {}), mentions("two axes"));
}

TEST_CASE("beams in pixels, and their differences, match worked examples") {
  const auto near = [](const std::vector<double>& actual, const std::vector<double>& expected) {
    return test::relative_error(actual, expected) < 5e-6;
  };
  const Covariance c = Beam{12, 6, 30}.in_pixels(unit_pixels);
  CHECK(near({c.xx, c.xy, c.yy}, {11.3612, -8.4335, 21.0994}));
  CHECK(Beam{12, 6, 30}.in_pixels({{{1, 0}, {0, 1}}}).xy > 0);
  CHECK(near({Beam{12, 6, 30}.area_in_pixels(unit_pixels)}, {2 * pi * std::sqrt(c.xx * c.yy - c.xy * c.xy)}));
  CHECK_THROWS_WITH(Beam{}.in_pixels({{{1, 2}, {2, 4}}}), mentions("singular"));

  const Beam kernel = deconvolve({10, 8, 20}, {6, 4, -30}).value_or(Beam{});
  CHECK(near({kernel.major, kernel.minor, kernel.angle_deg}, {8.83499, 5.82606, 33.2591}));
  const Beam again = convolve({6, 4, -30}, kernel);
  CHECK(near({again.major, again.minor, again.angle_deg}, {10, 8, 20}));
  CHECK(deconvolve({10, 8, 20}, {10, 8, 200}).value_or(Beam{1}).major == 0);
  CHECK(deconvolve({0.85, 0.85, 0}, {0.85, 0.65, 40}).value_or(Beam{1, 1}).minor == 0);
  CHECK_FALSE(deconvolve({0.84, 0.84, 0}, {0.85, 0.65, 40}));
  CHECK_FALSE(deconvolve({11, 6, 90}, {10, 5, 0}));
}

TEST_CASE("a common beam matches worked examples") {
  const Beam holder = common_beam(std::vector<Beam>{{9, 3, 10}, {10.1, 9, 123}, {9, 9, 0}});
  CHECK((holder.major == 10.1 && holder.minor == 9 && holder.angle_deg == 123));
  const Beam crossed = common_beam(std::vector<Beam>{{10, 2, 25}, {10, 0, 115}});
  CHECK(std::abs(crossed.major / 10.0001 - 1) < 1e-6);
  CHECK(std::abs(crossed.minor / 10.0001 - 1) < 1e-6);
  const Beam aligned = common_beam(std::vector<Beam>{{10, 2, 25}, {7, 5, 25}});
  CHECK(std::abs(aligned.major / 10.0001 - 1) < 1e-6);
  CHECK(std::abs(aligned.minor / 5.00005 - 1) < 1e-6);
  CHECK(std::abs(aligned.angle_deg / 25 - 1) < 1e-6);
  CHECK_THROWS_WITH(common_beam({}), mentions("no beams"));
}

TEST_CASE("a common beam holds every member, and no beam of less area near it does") {
  std::mt19937 random(4);
  const auto within = [&](double limit) { return std::uniform_real_distribution(-limit, limit)(random); };
  for (int trial = 0; trial < 120; ++trial) {
    const double spread = std::array{1e-3, 0.1, 2.0}[trial % 3];
    const double size = std::pow(10, within(6));
    std::vector<Beam> beams(2 + trial / 3);
    for (Beam& beam : beams) {
      beam = {2 * size * std::exp(within(spread)), size * std::exp(within(spread)), 30 + within(45 * spread)};
    }
    const auto holds_all = [&](const Beam& target) {
      return std::ranges::all_of(beams,
                                 [&](const Beam& beam) { return deconvolve(target, beam).has_value(); });
    };
    const Beam common = common_beam(beams);
    CHECK(holds_all(common));
    int smaller = 0;
    for (int attempt = 0; attempt < 300; ++attempt) {
      const double reach = std::pow(10, -2.5 + within(2));
      const double stretch = std::exp(within(reach));
      smaller += holds_all({common.major * stretch * (1 - 4e-5), common.minor / stretch,
                            common.angle_deg + within(60 * reach)});
    }
    CHECK(smaller == 0);
  }
}
