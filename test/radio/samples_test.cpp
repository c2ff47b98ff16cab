// Imaging weights, direct prediction and layers.
#include <numeric>

#include "clkit/radio/direct_prediction.hpp"
#include "clkit/radio/layers.hpp"
#include "clkit/radio/weights.hpp"
#include "radio/sky_reference.hpp"

using namespace clkit;
using test::Complex;

namespace {

template <class T>
constexpr double rounding = sizeof(T) == sizeof(float) ? 5e-7 : 1e-13;

/// Float in a GPU's shape and without fp64, and double in the device's own.
template <class T>
Queue queue_for() {
  return Queue{Context{sizeof(T) == sizeof(float) ? test::modest_gpu() : test::native_device()}};
}

}  // namespace

TEMPLATE_TEST_CASE("imaging weights follow their formulas", "", float, double) {
  using T = TestType;
  Queue queue = queue_for<T>();
  if (sizeof(T) == sizeof(double) && test::skips_double(queue)) return;
  // Cells of 4 by 8 wavelengths, so that halves are exact.
  const SkyGrid sky{16, 32, 1. / 128, 1. / 128, 2};
  const Index count = 5000;
  const Index cells = sky.height * sky.width;
  std::vector<double> uvw = test::baselines(sky, count, 1, 0.9);
  std::fill(uvw.begin() + 3000, uvw.begin() + 6000, -10.);
  uvw[0] = NAN;
  std::vector<T> weights = test::positive_noise<T>(2 * count, 1);
  weights[11] = NAN;
  weights[20] = weights[21] = 0;
  uvw[30] = 1e30;

  const auto cell_of = [&](Index k, int sign) {
    return (8 + sign * std::lround(uvw[3 * k + 1] / 8)) * 32 + 16 + sign * std::lround(uvw[3 * k] / 4);
  };
  const auto is_used = [&](Index i) { return i >= 2 && weights[i] > 0; };
  std::vector<double> sums(2 * cells);
  for (Index i = 0; i < 2 * count; ++i) {
    for (const int sign : {1, -1}) {
      if (is_used(i)) sums[i % 2 * cells + cell_of(i / 2, sign)] += weights[i];
    }
  }
  const double mean = std::inner_product(sums.begin(), sums.begin() + cells, sums.begin(), 0.) /
                      std::accumulate(sums.begin(), sums.begin() + cells, 0.);

  ImagingWeights<T> imaging{queue, sky};
  const auto coordinates = queue.upload(uvw, {count, 3});
  const auto statistical = queue.upload(weights, {count, 2});
  CHECK_THROWS_WITH(imaging.mean_weight(queue), mentions("flagged"));
  imaging.grid_weights(queue, coordinates.sliced(0, 0, 700), statistical.sliced(0, 0, 700));
  imaging.grid_weights(queue, coordinates.sliced(0, 700, count - 700),
                       statistical.sliced(0, 700, count - 700));
  const auto add_one = [&](double u, T weight) {
    imaging.grid_weights(queue, queue.upload(std::vector{0., 0., 0., u, 0., 0.}, {2, 3}),
                         queue.upload(std::vector<T>{1, 1, 1, weight}, {2, 2}));
  };
  CHECK_THROWS_WITH(add_one(-62, 1), mentions("too coarse"));
  CHECK_THROWS_WITH(add_one(0x1p90, 1), mentions("too coarse"));
  CHECK_THROWS_WITH(add_one(0, -1), mentions("negative"));
  CHECK(test::relative_error(queue.download(imaging.sums()), sums) < rounding<T>);
  CHECK(std::abs(imaging.mean_weight(queue) / mean - 1) < rounding<T>);

  struct Scheme {
    Weighting name;
    double robustness, slope, floor;
  };
  for (const Scheme& scheme : {Scheme{Weighting::natural, 0, 0, 1},
                               {Weighting::uniform, 0, 1, 0},
                               {Weighting::briggs, 0, 25 / mean, 1},
                               {Weighting::briggs, -1, 2500 / mean, 1}}) {
    const ImageNoise noise = imaging.density_weights(queue, scheme.name, scheme.robustness);
    const Array<T> products{queue.context(), {count, 2}};
    imaging.apply(queue, coordinates, statistical, products);

    std::vector<double> expected(2 * count);
    std::array<double, 3> moments{};
    for (Index i = 0; i < 2 * count; ++i) {
      if (!is_used(i)) continue;
      const double density = 1 / (scheme.slope * sums[i % 2 * cells + cell_of(i / 2, 1)] + scheme.floor);
      expected[i] = weights[i] * density;
      for (int power = 0; power < 3 && i % 2 == 0; ++power)
        moments[power] += weights[i] * std::pow(density, power);
    }
    CHECK(test::relative_error(queue.download(products), expected) < rounding<T>);
    const double rms = std::sqrt(moments[2]) / moments[1];
    CHECK(std::abs(noise.rms / rms - 1) < rounding<T>);
    CHECK(std::abs(noise.normalised / (rms * std::sqrt(moments[0])) - 1) < rounding<T>);
    CHECK((noise.normalised == 1) == (scheme.name == Weighting::natural));
  }

  ImagingWeights<T> by_cell{queue, {2, 3, 0.1, 0.1}};
  const auto add_cells = [&](std::int32_t last_v) {
    by_cell.grid_weights(queue, queue.upload(std::vector<std::int32_t>{-1, -1, 1, 0, -1, last_v}, {3, 2}),
                         queue.upload(std::vector<T>{1, 2, 4}, {3, 1}));
  };
  CHECK_THROWS_WITH(add_cells(1), mentions("outside"));
  add_cells(-1);
  CHECK(queue.download(by_cell.sums()) == std::vector<T>{5, 0, 0, 0, 0, 2});
  CHECK(std::abs(by_cell.density_weights(queue, Weighting::natural).rms * std::sqrt(7.) - 1) < rounding<T>);
}

TEMPLATE_TEST_CASE("direct prediction keeps its phase on long baselines", "", float, double) {
  using T = TestType;
  Queue queue{Context{test::both_shapes()[GENERATE(0, 1)]}};
  if (sizeof(T) == sizeof(double) && !queue.device().has_fp64) return;
  // Phases reach 10^7 turns in float. In double, the rounding of n - 1 itself would show there.
  const double reach = sizeof(T) == sizeof(float) ? 1e9 : 1e3;
  const Index count = 37;
  std::vector<double> uvw = test::noise<double>(3 * count, 1);
  for (double& coordinate : uvw) coordinate *= reach;
  uvw[3] = INFINITY;
  const std::vector<double> numbers = test::noise<double>(4 * 300, 2);
  std::vector<PointSource> sources;
  std::vector<Complex> model(2 * count);
  for (std::size_t i = 0; i < numbers.size(); i += 4) {
    sources.push_back({numbers[i] / 100, numbers[i + 1] / 100, {numbers[i + 2], numbers[i + 3]}});
    for (Index k = 0; k < 2 * count; ++k) {
      if (k / 2 != 1)
        model[k] += numbers[i + 2 + k % 2] *
                    std::conj(test::fringe(&uvw[k / 2 * 3], sources.back().l, sources.back().m));
    }
  }
  const auto coordinates = queue.upload(uvw, {count, 3});
  const Array<std::complex<T>> values{queue.context(), {count, 2}};
  DirectPrediction<T> prediction{queue, sources, 2};
  prediction.predict(queue, coordinates, values);
  CHECK(test::relative_error(queue.download(values), model) < rounding<T>);

  const std::vector<T> weights = test::positive_noise<T>(2 * count, 3);
  prediction.subtract(queue, coordinates, values, queue.upload(weights, {count, 2}));
  DirectPrediction<T>{queue, {}, 2}.subtract(queue, coordinates, values);
  DirectPrediction<T>{queue, {{0, 0, {3, -3}}}, 2}.subtract(queue, coordinates, values);
  for (Index k = 0; k < 2 * count; ++k)
    model[k] = model[k] * (1. - weights[k]) - (k / 2 == 1 ? 0. : k % 2 == 0 ? 3. : -3.);
  CHECK(test::relative_error(queue.download(values), model) < 2 * rounding<T>);

  CHECK_THROWS_WITH((DirectPrediction<T>{queue, {{0.8, 0.7, {1}}}}), mentions("not on the sky"));
  CHECK_THROWS_WITH((DirectPrediction<T>{queue, {{0, 0, {1, 2}}}}), mentions("2 fluxes"));
  CHECK_THROWS_WITH((DirectPrediction<T>{queue, {{0, 0, {NAN}}}}), mentions("flux of nan"));
}

TEST_CASE("a source's direction cosines point east and north") {
  const PointSource source = source_at({1.3, -0.4}, {1, -0.6}, {});
  CHECK(std::abs(source.l - std::cos(-0.4) * std::sin(0.3)) < 1e-15);
  CHECK(std::abs(source.m - (std::sin(-0.4) * std::cos(-0.6) -
                             std::cos(-0.4) * std::sin(-0.6) * std::cos(0.3))) < 1e-15);
  CHECK_THROWS_WITH(source_at({3, 0}, {1, 0}, {}), mentions("90 degrees"));
}

TEMPLATE_TEST_CASE("layers carry the w term and the taper", "", float, double) {
  using T = TestType;
  Queue queue = queue_for<T>();
  if (sizeof(T) == sizeof(double) && test::skips_double(queue)) return;
  const SkyGrid sky{7, 10, 0.19, 0.23};
  const Shape shape{7, 13};
  const LayerOptions options{test::positive_noise<double>(7, 1), test::positive_noise<double>(10, 2),
                             GENERATE(false, true)};
  const std::array<double, 3> uvw{0, 0, sizeof(T) == sizeof(float) ? -1234567.8 : 12.3};
  const std::vector<T> image = test::noise<T>(70, 3);
  const auto layer = test::noise<std::complex<T>>(91, 4);

  std::vector<double> summed{image.begin(), image.end()};
  std::vector<Complex> placed(layer.size());
  test::for_each_pixel(sky, [&](Index pixel, long double l, long double m, double n) {
    const Index y = pixel / 10;
    const Index x = pixel % 10;
    const Index element = (y - 3 + 7) % 7 * 13 + (x - 5 + 13) % 13;
    const Complex factor = test::fringe(uvw.data(), l, m) /
                           (options.taper_y[y] * options.taper_x[x] * (options.divides_by_n ? n : 1));
    summed[pixel] += (Complex{layer[element]} * factor).real();
    placed[element] = static_cast<double>(image[pixel]) * std::conj(factor);
  });

  Layers<T> layers{queue, sky, shape, options};
  const auto pixels = queue.upload(image, {7, 10});
  const auto elements = queue.upload(layer, shape);
  layers.layer_to_image(queue, elements, uvw[2], pixels);
  CHECK(test::relative_error(queue.download(pixels), summed) < rounding<T>);
  layers.image_to_layer(queue, queue.upload(image, {7, 10}), uvw[2], elements);
  CHECK(test::relative_error(queue.download(elements), placed) < rounding<T>);

  CHECK_THROWS_WITH((Layers<T>{queue, sky, {6, 13}}), mentions("cannot hold"));
  CHECK_THROWS_WITH((Layers<T>{queue, sky, shape, {.taper_y = std::vector<double>(7)}}), mentions("taper"));
}
