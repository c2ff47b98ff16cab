#include "clkit/radio/gridder.hpp"

#include "radio/sky_reference.hpp"

using namespace clkit;
using test::Complex;

namespace {

const SkyGrid wide_field{27, 30, 0.011, 0.009, 2};
constexpr double large_w = 300;

template <class T>
struct Samples {
  Samples(const SkyGrid& grid, std::vector<double> coordinates)
      : sky(grid),
        count(std::ssize(coordinates) / 3),
        uvw(std::move(coordinates)),
        values(test::noise<std::complex<T>>(count * sky.polarisations, 1)),
        weights(test::positive_noise<T>(count * sky.polarisations, 2)) {}

  [[nodiscard]] Visibilities<T> on(Queue& queue) const {
    const Shape shape{count, sky.polarisations};
    return {queue.upload(uvw, {count, 3}), queue.upload(values, shape), queue.upload(weights, shape)};
  }

  [[nodiscard]] bool has_coordinates(Index k) const {
    return std::isfinite(uvw[3 * k] + uvw[3 * k + 1] + uvw[3 * k + 2]);
  }

  [[nodiscard]] std::vector<double> dirty(bool divides_by_n = false) const {
    const Index pixels = sky.height * sky.width;
    std::vector<double> image(sky.polarisations * pixels);
    for (int p = 0; p < sky.polarisations; ++p) {
      double total = 0;
      for (Index k = 0; k < count; ++k) {
        const double weight = weights[k * sky.polarisations + p];
        const Complex value = weight * Complex{values[k * sky.polarisations + p]};
        if (!has_coordinates(k) || !std::isfinite(std::norm(value))) continue;
        total += weight;
        test::for_each_pixel(sky, [&](Index pixel, long double l, long double m, double n) {
          image[p * pixels + pixel] +=
              (value * test::fringe(&uvw[3 * k], l, m)).real() / (divides_by_n ? n : 1);
        });
      }
      for (Index pixel = 0; pixel < pixels; ++pixel) image[p * pixels + pixel] /= total;
    }
    return image;
  }

  [[nodiscard]] std::vector<Complex> predicted(const std::vector<T>& image, bool divides_by_n = false) const {
    std::vector<Complex> model(values.size());
    test::for_each_pixel(sky, [&](Index pixel, long double l, long double m, double n) {
      for (int p = 0; p < sky.polarisations; ++p) {
        const double flux = image[p * sky.height * sky.width + pixel] / (divides_by_n ? n : 1);
        for (Index k = 0; k < count && flux != 0; ++k) {
          if (has_coordinates(k))
            model[k * sky.polarisations + p] += flux * std::conj(test::fringe(&uvw[3 * k], l, m));
        }
      }
    });
    return model;
  }

  SkyGrid sky;
  Index count;
  std::vector<double> uvw;
  std::vector<std::complex<T>> values;
  std::vector<T> weights;
};

template <class T>
std::vector<T> taken(Queue& queue, Gridder<T>& gridder, const SkyGrid& sky) {
  const Array<T> image{queue.context(), sky.shape()};
  gridder.take(queue, image);
  return queue.download(image);
}

template <class T>
std::vector<T> dirty_of(Queue& queue, Gridder<T>& gridder, const Samples<T>& samples) {
  gridder.add(queue, samples.on(queue));
  return taken(queue, gridder, samples.sky);
}

template <class T>
std::vector<std::complex<T>> prediction_of(Queue& queue, Gridder<T>& gridder, const Samples<T>& samples,
                                           const std::vector<T>& image) {
  const auto values = queue.upload(samples.values, {samples.count, samples.sky.polarisations});
  gridder.predict(queue, queue.upload(image, samples.sky.shape()), samples.on(queue).uvw, values);
  return queue.download(values);
}

template <class T>
void check_both_ways(Queue& queue, Gridder<T>& gridder, const Samples<T>& samples,
                     const GridderOptions& options) {
  const GridderChoice choice = gridder.choice();
  CAPTURE(choice.support, choice.grid, choice.planes);
  CHECK(test::relative_error(dirty_of(queue, gridder, samples), samples.dirty(options.divides_by_n)) <
        options.epsilon);

  std::vector<T> image = test::noise<T>(element_count(samples.sky.shape()), 3);
  CHECK(test::relative_error(prediction_of(queue, gridder, samples, image),
                             samples.predicted(image, options.divides_by_n)) < options.epsilon);
  // Every error is largest in a corner.
  std::fill(image.begin() + 1, image.end(), 0);
  CHECK(test::relative_error(prediction_of(queue, gridder, samples, image),
                             samples.predicted(image, options.divides_by_n)) < options.epsilon);
}

Queue& queue_of_shape(int shape) {
  // Kept for all cases, since compiling takes far longer than they do.
  static auto* const queues = new std::vector<Queue*>{new Queue{Context{test::native_device()}},
                                                      new Queue{Context{test::modest_gpu()}}};
  return *(*queues)[shape];
}

}  // namespace

TEST_CASE("the gridder matches the direct sum at large w") {
  Queue& queue = queue_of_shape(GENERATE(0, 1));
  const GridderOptions options{.max_samples = 12'000, .max_w = large_w};
  Gridder<float> gridder{queue, wide_field, options};
  Samples<float> samples{wide_field, test::baselines(wide_field, 300, large_w)};
  const std::vector<float> image = test::noise<float>(element_count(wide_field.shape()), 3);
  const auto check = [&] {
    CHECK(test::relative_error(dirty_of(queue, gridder, samples), samples.dirty()) < options.epsilon);
    CHECK(test::relative_error(prediction_of(queue, gridder, samples, image), samples.predicted(image)) <
          options.epsilon);
  };

  SECTION("for noise, and for a source in the corner") {
    check();
    std::vector<float> corner(image.size());
    corner[0] = 1;
    CHECK(test::relative_error(prediction_of(queue, gridder, samples, corner), samples.predicted(corner)) <
          options.epsilon);
  }
  SECTION("where baselines wrap round the grid") {
    samples.uvw = test::baselines(wide_field, samples.count, large_w, 7);
    check();
  }
  SECTION("where samples reach only a part of the grid, after others that reached all") {
    check();
    for (Index k = 0; k < samples.count; ++k) {
      samples.uvw[3 * k + 1] = 20 + samples.uvw[3 * k + 1] / 20;
      samples.uvw[3 * k + 2] = large_w - std::abs(samples.uvw[3 * k + 2]) / 10;
    }
    check();
  }
  SECTION("skipping samples that are flagged or not finite") {
    samples.uvw[4] = NAN;
    samples.uvw[8] = -INFINITY;
    samples.values[20] = {1, NAN};
    samples.weights[31] = INFINITY;
    samples.weights[40] = samples.weights[51] = 0;
    samples.values[51] = INFINITY;
    check();
  }
  SECTION("with crowded tiles, and more entries than fit at once") {
    // Few different samples, so that the direct sum stays quick. All lie where four tiles meet.
    Samples<float> few{wide_field, test::baselines(wide_field, 24, 1, 0.01)};
    for (Index k = 0; k < few.count; ++k)
      few.uvw[3 * k] += 0.5 / wide_field.pixel_l, few.uvw[3 * k + 1] += 0.5 / wide_field.pixel_m;
    Samples<float> many = few;
    for (; many.count < options.max_samples; many.count += few.count) {
      many.uvw.insert(many.uvw.end(), few.uvw.begin(), few.uvw.end());
      many.values.insert(many.values.end(), few.values.begin(), few.values.end());
      many.weights.insert(many.weights.end(), few.weights.begin(), few.weights.end());
    }
    const std::vector<float> dirty = dirty_of(queue, gridder, many);
    CHECK(test::relative_error(dirty, few.dirty()) < options.epsilon);
    CHECK(dirty_of(queue, gridder, many) == dirty);

    const std::vector<Complex> once = few.predicted(image);
    std::vector<Complex> repeated;
    while (repeated.size() < many.values.size()) repeated.insert(repeated.end(), once.begin(), once.end());
    CHECK(test::relative_error(prediction_of(queue, gridder, many, image), repeated) < options.epsilon);
  }
  SECTION("block by block, between predictions") {
    const Visibilities<float> all = samples.on(queue);
    const auto residuals = queue.upload(samples.values, all.values.shape());
    const auto model = queue.upload(image, wide_field.shape());
    for (const auto& [first, count] : {std::pair{0, 1}, {1, 0}, {1, 200}, {201, 99}}) {
      gridder.subtract(queue, model, all.uvw.sliced(0, first, count), residuals.sliced(0, first, count));
      gridder.add(queue, {all.uvw.sliced(0, first, count), all.values.sliced(0, first, count),
                          all.weights.sliced(0, first, count)});
    }
    CHECK(test::relative_error(taken(queue, gridder, wide_field), samples.dirty()) < options.epsilon);
    std::vector<Complex> expected = samples.predicted(image);
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = Complex{samples.values[i]} - expected[i];
    CHECK(test::relative_error(queue.download(residuals), expected) < options.epsilon);
  }
  SECTION("for the PSF, which is 1 in the centre") {
    gridder.add(queue, {samples.on(queue).uvw});
    const std::vector<float> psf = taken(queue, gridder, wide_field);
    std::ranges::fill(samples.values, 1);
    std::ranges::fill(samples.weights, 1);
    CHECK(test::relative_error(psf, samples.dirty()) < options.epsilon);
    CHECK(std::abs(psf[13 * 30 + 15] - 1) < options.epsilon);
  }
  SECTION("and the two directions are adjoint to rounding") {
    const Array<float> dirty{queue.context(), wide_field.shape()};
    gridder.add(queue, samples.on(queue));
    const std::vector<double> sums = gridder.take(queue, dirty);
    const std::vector<float> pixels = queue.download(dirty);
    const auto model = prediction_of(queue, gridder, samples, pixels);
    double in_image = 0;
    double in_samples = 0;
    for (std::size_t i = 0; i < pixels.size(); ++i)
      in_image += sums[2 * i / pixels.size()] * pixels[i] * pixels[i];
    for (std::size_t i = 0; i < model.size(); ++i)
      in_samples += samples.weights[i] * (std::conj(model[i]) * samples.values[i]).real();
    CHECK(std::abs(in_image / in_samples - 1) < 1e-6);
  }
  SECTION("and a bad block is refused whole") {
    Samples<float> bad = samples;
    bad.weights[7] = -1;
    CHECK_THROWS_WITH(gridder.add(queue, bad.on(queue)), mentions("negative"));
    bad = samples;
    bad.uvw[5] = -1.001 * large_w;
    CHECK_THROWS_WITH(gridder.add(queue, bad.on(queue)), mentions("max_w"));
    check();
    std::ranges::fill(bad.weights, 0);
    CHECK_THROWS_WITH(dirty_of(queue, gridder, bad), mentions("flagged"));
    check();
  }
}

TEST_CASE("the gridder reaches 1e-11 in double, on a field past the horizon") {
  Queue& queue = queue_of_shape(0);
  if (test::skips_double(queue)) return;
  const SkyGrid sky{24, 21, 0.083, 0.071, 1};
  const GridderOptions options{.max_samples = 200, .max_w = 20, .epsilon = 1e-11, .divides_by_n = true};
  Gridder<double> gridder{queue, sky, options};
  check_both_ways(queue, gridder, {sky, test::baselines(sky, 200, 20)}, options);
}

TEST_CASE("the gridder leaves out a w term below epsilon, and sums redundant baselines to 1e-5") {
  Queue& queue = queue_of_shape(0);
  const SkyGrid sky{25, 29, 1e-10, 1e-10, 4};
  const Index copies = 1'000'000;
  const GridderOptions options{.max_samples = copies, .max_w = 5e9, .epsilon = 1e-5};
  Gridder<float> gridder{queue, sky, options};
  CHECK(gridder.choice().planes == 1);
  const Samples<float> samples{sky, test::baselines(sky, 200, options.max_w)};
  check_both_ways(queue, gridder, samples, options);

  const Samples<float> one{sky, test::baselines(sky, 1, options.max_w)};
  const Visibilities<float> block = one.on(queue);
  gridder.add(queue, {block.uvw.broadcast({copies, 3}), block.values.broadcast({copies, 4})});
  CHECK(test::relative_error(taken(queue, gridder, sky), one.dirty()) < options.epsilon);
}

TEST_CASE("the gridder takes columns too long for one pass") {
  Device device = test::modest_gpu();
  device.local_memory_bytes = 2 << 10;
  Queue queue{Context{device}};
  const SkyGrid sky{401, 1, 1e-3, 1e-3, 1};
  const GridderOptions options{.max_samples = 100, .max_w = 100, .epsilon = 1e-2};
  Gridder<float> gridder{queue, sky, options};
  check_both_ways(queue, gridder, {sky, test::baselines(sky, 100, 100)}, options);
}

TEST_CASE("the gridder refuses what it cannot do") {
  Queue queue{Context{}.dry_run()};
  const auto plan = [&](const SkyGrid& sky, const GridderOptions& options) {
    return Gridder<float>{queue, sky, options};
  };
  CHECK_THROWS_WITH(plan(wide_field, {}), mentions("max_samples"));
  CHECK_THROWS_WITH(plan(wide_field, {.max_samples = 1, .epsilon = 1e-7}), mentions("epsilon"));
  CHECK_THROWS_WITH(plan(wide_field, {.max_samples = 1, .max_w = NAN}), mentions("max_w"));
  CHECK_THROWS_WITH(plan(wide_field, {.max_samples = 1, .max_w = 1e30}), mentions("too many planes"));
  CHECK_THROWS_WITH(plan({8, 0, 0.1, 0.1}, {.max_samples = 1}), mentions("sides"));
  CHECK_THROWS_WITH(plan({8, 8, 0, 0.1}, {.max_samples = 1}), mentions("pixel"));
  CHECK_THROWS_WITH(plan({8, 8, 0.1, 0.1, 5}, {.max_samples = 1}), mentions("polarisations"));
  CHECK_THROWS_WITH(plan(wide_field, {.max_samples = 1}).add(queue, {Array<double>{queue.context(), {2, 3}}}),
                    mentions("a block has 2"));
}
