#include <cmath>
#include <numbers>

#include "clkit/radio/clean.hpp"
#include "clkit/radio/psf.hpp"
#include "clkit/radio/restore.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"

namespace clkit::test {
namespace {

double gaussian(const Covariance& c, double y, double x) {
  return std::exp(-(c.yy * x * x - 2 * c.xy * x * y + c.xx * y * y) / (2 * (c.xx * c.yy - c.xy * c.xy)));
}

/// A main lobe over lopsided sidelobes, which differ between planes.
template <class T>
std::vector<T> rough_psf(const Shape& shape, double sidelobes, const Covariance& lobe = {3, 1, 2}) {
  std::vector<T> psf = noise<T>(element_count(shape), 5);
  for (Index i = 0; i < std::ssize(psf); ++i) {
    const Index y = i / shape[2] % shape[1] - shape[1] / 2;
    const Index x = i % shape[2] - shape[2] / 2;
    const double height = gaussian(lobe, static_cast<double>(y), static_cast<double>(x));
    psf[i] = static_cast<T>(height + (1 - height) * sidelobes * psf[i]);
  }
  return psf;
}

/// The textbook loop.
template <class T>
struct Reference {
  Shape shape;
  std::vector<T> residual;
  Shape psf_shape;
  std::vector<T> psf;
  CleanOptions options;
  std::vector<T> model = std::vector<T>(residual.size());

  [[nodiscard]] Index pixels() const { return shape[1] * shape[2]; }

  [[nodiscard]] Index peak() const {
    const Index border = std::lrint(options.border * static_cast<double>(std::min(shape[1], shape[2])));
    const bool sums = shape[0] > 1 && options.metric == PeakMetric::sum_of_squares;
    Index best = -1;
    T highest = -1;
    for (Index y = border; y < shape[1] - border; ++y) {
      for (Index at = y * shape[2] + border; at < (y + 1) * shape[2] - border; ++at) {
        T metric = sums ? 0 : std::abs(residual[at]);
        for (Index plane = 0; sums && plane < shape[0]; ++plane)
          metric += product(residual[plane * pixels() + at], residual[plane * pixels() + at]);
        if (metric <= highest || !std::isfinite(metric)) continue;
        highest = metric;
        best = at;
      }
    }
    return best;
  }

  void subtract(Index at) {
    for (Index plane = 0; plane < shape[0]; ++plane) {
      const T amount = product(static_cast<T>(options.gain), residual[plane * pixels() + at]);
      model[plane * pixels() + at] += amount;
      for (Index row = 0; row < psf_shape[1]; ++row) {
        const Index y = at / shape[2] + row - psf_shape[1] / 2;
        for (Index column = 0; column < psf_shape[2] && y >= 0 && y < shape[1]; ++column) {
          const Index x = at % shape[2] + column - psf_shape[2] / 2;
          if (x < 0 || x >= shape[2]) continue;
          residual[plane * pixels() + y * shape[2] + x] -=
              product(amount, psf[(plane * psf_shape[1] + row) * psf_shape[2] + column]);
        }
      }
    }
  }

  /// Never fused with the sum that follows.
  static T product(T a, T b) {
    const volatile T rounded = a * b;
    return rounded;
  }
};

template <class T>
struct OnDevice {
  OnDevice(Queue& on, const Reference<T>& start)
      : queue(on),
        residual(on.upload(start.residual, start.shape)),
        model(on.upload(start.model, start.shape)),
        clean(on, start.shape, on.upload(start.psf, start.psf_shape), start.options) {}

  CleanCycle run(const CleanLimits& limits) { return clean(queue, residual, model, limits); }

  void check_equals(const Reference<T>& expected) {
    CHECK(relative_error(queue.download(model), expected.model) == 0);
    CHECK(relative_error(queue.download(residual), expected.residual) == 0);
  }

  Queue& queue;
  Array<T> residual;
  Array<T> model;
  Clean<T> clean;
};

template <class T>
void check_run(Queue& queue, Reference<T> reference, Index components) {
  CAPTURE(reference.shape, reference.psf_shape, reference.options.gain, components);
  OnDevice<T> actual{queue, reference};
  const CleanCycle cycle = actual.run({.components = components, .sigmas = 0, .major_gain = 1});
  CHECK(cycle.components == components);
  CHECK(cycle.stop == CleanStop::component_limit);
  for (Index step = 0; step < components; ++step) reference.subtract(reference.peak());
  actual.check_equals(reference);
}

template <class T>
Reference<T> noisy_field(const Shape& shape, Index psf_height, Index psf_width, const CleanOptions& options,
                         double sidelobes = 0.03) {
  const Shape psf_shape{shape[0], psf_height, psf_width};
  return {shape, noise<T>(element_count(shape), 3), psf_shape, rough_psf<T>(psf_shape, sidelobes), options};
}

Reference<float> lone_source(Index planes, float flux) {
  Reference<float> field = noisy_field<float>({planes, 21, 30}, 1, 1, {.gain = 0.5, .border = 0});
  std::ranges::fill(field.residual, 0);
  field.residual[100] = flux;
  return field;
}

TEST_CASE("CLEAN equals the textbook loop to the last bit") {
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    check_run(queue, noisy_field<float>({1, 150, 301}, 31, 40, {}), 700);
    check_run(queue, noisy_field<float>({1, 70, 131}, 140, 262, {.gain = 0.3, .border = 0}), 200);
    check_run(queue, noisy_field<float>({1, 1, 9}, 3, 50, {.gain = 1, .border = 0}), 5);

    // Ties in more pixels than there are candidates, among pixels that must never win.
    Reference<float> flat = noisy_field<float>({1, 67, 140}, 1, 1, {.border = 0.1});
    std::ranges::fill(flat.residual, -1);
    flat.residual[0] = 100;
    flat.residual[7 * 140 + 8] = NAN;
    flat.residual[9 * 140 + 8] = INFINITY;
    OnDevice<float> actual{queue, flat};
    actual.run({.components = 40, .sigmas = 0});
    for (int step = 0; step < 40; ++step) flat.subtract(flat.peak());
    CHECK(queue.download(actual.model) == flat.model);
  }
}

TEST_CASE("CLEAN equals the textbook loop on random shapes") {
  Queue queue{Context{GENERATE(native_device(), modest_gpu())}};
  std::mt19937 random{1};
  const auto up_to = [&](Index most) { return 1 + static_cast<Index>(random() % most); };
  for (int turn = 0; turn < 25; ++turn) {
    const Shape shape{1, 20 + up_to(120), 20 + up_to(300)};
    const CleanOptions options{.gain = 0.02 * static_cast<double>(up_to(8)), .border = 0.1 * (turn % 3)};
    const Index psf_height = up_to(150);
    check_run(queue, noisy_field<float>(shape, psf_height, up_to(300), options, 0.02 * (turn % 4)), 100);
  }
}

TEST_CASE("CLEAN subtracts all polarisations under either metric") {
  Queue gpu{Context{modest_gpu()}};
  check_run(gpu, noisy_field<float>({3, 45, 150}, 60, 33, {}), 150);
  Queue queue{Context{}};
  check_run(queue, noisy_field<float>({2, 45, 150}, 60, 33, {.metric = PeakMetric::first_plane}), 150);
  if (!skips_double(queue)) check_run(queue, noisy_field<double>({4, 45, 150}, 60, 33, {}), 150);
}

TEST_CASE("find_peak and subtract_psf are CLEAN's steps") {
  Queue queue{Context{}};
  Reference<float> reference = noisy_field<float>({2, 45, 150}, 20, 33, {.metric = PeakMetric::first_plane});
  OnDevice<float> actual{queue, reference};
  for (int step = 0; step < 5; ++step) {
    const CleanPeak<float> peak = actual.clean.find_peak(queue, actual.residual).value_or(CleanPeak<float>{});
    const Index at = reference.peak();
    REQUIRE(peak.y * 150 + peak.x == at);
    CHECK(peak.amplitude == std::abs(reference.residual[at]));
    CHECK(peak.values[1] == reference.residual[reference.pixels() + at]);
    actual.clean.subtract_psf(queue, peak.y, peak.x, actual.residual, actual.model);
    reference.subtract(at);
  }
  actual.clean.subtract_psf(queue, 0, 0, actual.residual, actual.model);
  reference.subtract(0);
  actual.check_equals(reference);
  CHECK_THROWS_WITH(actual.clean.subtract_psf(queue, 45, 0, actual.residual, actual.model),
                    mentions("outside"));

  queue.upload(std::vector<float>(reference.residual.size(), NAN), actual.residual);
  CHECK_FALSE(actual.clean.find_peak(queue, actual.residual));
  CHECK(actual.run({.sigmas = 0}).components == 0);
}

TEST_CASE("CLEAN tests before each subtraction, and says why it stopped") {
  Queue queue{Context{}};
  const auto cycle = [&](float flux, const CleanLimits& limits) {
    return OnDevice<float>{queue, lone_source(1, flux)}.run(limits);
  };
  const CleanCycle deep = cycle(-8, {.threshold = 1, .sigmas = 0, .major_gain = 1});
  CHECK(deep.components == 4);
  CHECK(deep.first_peak == 8);
  CHECK(deep.last_peak == 0.5);
  CHECK(deep.stop == CleanStop::threshold);
  CHECK(cycle(1, {.threshold = 1, .sigmas = 0}).components == 0);
  CHECK(cycle(0, {.sigmas = 0}).stop == CleanStop::threshold);
  CHECK(cycle(8, {.sigmas = 0}).components == 3);
  CHECK(cycle(8, {.sigmas = 0}).stop == CleanStop::major_gain);
  CHECK(cycle(8, {.components = 0, .sigmas = 0}).stop == CleanStop::component_limit);

  const CleanCycle wild =
      OnDevice<float>{queue, noisy_field<float>({1, 40, 40}, 80, 80, {.gain = 1}, 0.3)}.run({.sigmas = 0});
  CHECK(wild.stop == CleanStop::divergence);
  CHECK(wild.last_peak >= 3 * wild.lowest_peak);
  CHECK(wild.components < 1000);
}

TEST_CASE("the noise is a median inside the border, and sets a level of equal rarity") {
  Queue queue{Context{modest_gpu()}};
  Reference<float> field = noisy_field<float>({3, 25, 31}, 1, 1, {.border = 0.1});  // 2.5 rounds to 2
  field.residual[200] = NAN;
  std::vector<float> inside;
  for (Index at = 0; at < std::ssize(field.residual); ++at) {
    if (std::abs(at / 31 % 25 - 12) <= 10 && std::abs(at % 31 - 15) <= 13 && at != 200)
      inside.push_back(std::abs(field.residual[at]));
  }
  std::ranges::sort(inside);
  const double median = (inside[inside.size() / 2] + inside[(inside.size() - 1) / 2]) / 2;
  const CleanCycle cycle = OnDevice<float>{queue, field}.run({});
  CHECK(std::abs(cycle.noise / (1.4826022185056 * median) - 1) < 1e-6);
  CHECK(std::abs(cycle.threshold / cycle.noise - 5.6402) < 1e-4);
}

TEST_CASE("CLEAN refuses what cannot work") {
  CHECK_THROWS_WITH(check_clean({5, 8, 8}, {5, 3, 3}, {}), mentions("1 to 4 planes"));
  CHECK_THROWS_WITH(check_clean({2, 8, 8}, {3, 3}, {}), mentions("the PSF has 1"));
  CHECK_THROWS_WITH(check_clean({8, 8}, {3, 3}, {.gain = 1.5}), mentions("gain"));
  CHECK_THROWS_WITH(check_clean({8, 80}, {3, 3}, {.border = 0.45}), mentions("leaves nothing"));
  CHECK_THROWS_WITH(check_clean({8, 70000}, {3, 3}, {}), mentions("pixels a side"));
  Queue queue{Context{}};
  const auto plan = [&](const std::vector<float>& psf) {
    Clean<float>{queue, {8, 8}, queue.upload(psf, {1, 3})};
  };
  CHECK_THROWS_WITH(plan({1, 0, 0}), mentions("centre"));
  CHECK_THROWS_WITH(plan({NAN, 1, 0}), mentions("not finite"));
}

TEST_CASE("the patch holds the bright pixels within the limit") {
  const Shape shape{2, 40, 50};
  std::vector<float> psf(element_count(shape));
  const auto at = [&](Index plane, Index y, Index x) -> float& {
    return psf[(plane * 40 + 20 + y) * 50 + 25 + x];
  };
  at(0, 0, 0) = at(1, 0, 0) = 2;
  CHECK(patch_shape<float>(psf, shape) == Shape{1, 1});
  at(0, -3, 1) = -0.03F;
  at(1, 0, 9) = 0.03F;
  at(0, 5, 0) = 0.015F;
  at(0, -20, 10) = 1;
  CHECK(patch_shape<float>(psf, shape) == Shape{7, 19});
  CHECK(patch_shape<float>(psf, shape, {.limit = 2}) == Shape{40, 21});
}

TEST_CASE("a sampled Gaussian returns its own beam, whatever its sidelobes") {
  const PixelMatrix pixels{{{-2, 0.3}, {0.1, 1.5}}};
  const Beam beam = GENERATE(Beam{14, 6, 30}, Beam{5, 3.5, -75}, Beam{8, 8, 0});
  std::vector<double> psf = rough_psf<double>({1, 64, 61}, 0, beam.in_pixels(pixels));
  psf[0] = psf[1] = 0.8;
  const Beam fit = beam_on_sky(fit_beam<double>(psf, {64, 61}), pixels);
  CHECK(std::abs(fit.major - beam.major) < 1e-7);
  CHECK(std::abs(fit.minor - beam.minor) < 1e-7);
  CHECK(std::abs(fit.angle_deg - beam.angle_deg) < 1e-6);
  CHECK_THROWS_WITH(fit_beam<double>(std::vector<double>{0, 0, 0, 0.5, 1, 0.5, 0, 0, 0}, {3, 3}),
                    mentions("too few"));
}

TEST_CASE("restoring keeps a component's height under a narrow beam, and does not wrap") {
  Queue queue{Context{}};
  const Covariance beam{0.5, 0.2, 0.3};
  const Shape shape{20, 33};
  std::vector<float> model(element_count(shape));
  model[33 + 32] = 5;
  std::vector<float> expected = noise<float>(element_count(shape), 1);
  expected[300] = NAN;
  const Array<float> restored{queue.context(), shape};
  Restore<float>{queue, shape, beam}(queue, queue.upload(model, shape), queue.upload(expected, shape),
                                     restored);
  for (int y = 0; y < 20; ++y) {
    for (int x = 0; x < 33; ++x)
      expected[y * 33 + x] += static_cast<float>(5 * gaussian(beam, y - 1, x - 32));
  }
  CHECK(relative_error(queue.download(restored), expected) < 1e-6);
}

TEST_CASE("the primary beam divides each plane, and blanks where it is weak") {
  Queue queue{Context{}};
  const auto image = queue.upload(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8}, {2, 2, 2});
  const auto power = queue.upload(std::vector<float>{0.5, 0.125, NAN, 0.1F}, {2, 2});
  PrimaryBeamCorrection<float>{queue, 0.125}(queue, image, power, -1);
  CHECK(relative_error(queue.download(image), std::vector<float>{2, 16, -1, -1, 10, 48, -1, -1}) < 3e-7);
}

}  // namespace
}  // namespace clkit::test
