#include <cmath>
#include <numbers>

#include "clkit/radio/imager.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"

namespace clkit::test {
namespace {

constexpr SkyGrid sky{.height = 60, .width = 63, .pixel_l = 1e-3, .pixel_m = 1e-3};
constexpr Index source_pixel = (30 - 14) * 63 + 31 + 19;

/// A source of 2 Jy. Every seventh sample is flagged or spoilt.
struct Samples {
  explicit Samples(Index count) : uvw(noise<double>(3 * count, 1)), values(count), weights(count, 1) {
    const double l = 19 * sky.pixel_l;
    const double m = -14 * sky.pixel_m;
    for (double& coordinate : uvw) coordinate = 200 * std::tanh(coordinate / 2);
    for (Index k = 0; k < count; ++k) {
      const double turns =
          uvw[3 * k] * l + uvw[3 * k + 1] * m + uvw[3 * k + 2] * (std::sqrt(1 - l * l - m * m) - 1);
      values[k] = std::polar(2.0, -2 * std::numbers::pi * turns);
      if (k % 21 == 0) values[k] = NAN;
      if (k % 21 == 7) uvw[3 * k] = INFINITY;
      if (k % 21 == 14) uvw[3 * k] = 1e9, weights[k] = 0;
    }
  }

  [[nodiscard]] SampleSource<float> source() const { return samples_in_memory<float>(uvw, values, weights); }

  std::vector<double> uvw;
  std::vector<std::complex<float>> values;
  std::vector<float> weights;
};

}  // namespace

TEST_CASE("the imager finds a source, however little of the samples the device holds") {
  Queue queue{Context{native_device()}};
  const Samples samples(140'000);
  CHECK(survey_samples(samples.source()).samples == 120'000);

  ImagerOptions options{.weighting = Weighting::uniform, .major_cycles = 3, .limits = {.sigmas = 0}};
  Index most_bytes = std::numeric_limits<Index>::max();
  options.shortfall = [&](const MemoryUse& use, Index host_bytes) {
    return use.peak_bytes + host_bytes <= most_bytes ? "" : "needs more";
  };
  bool has_kept_blocks = false;
  bool has_streamed = false;
  for (int trial = 0; trial < 8 && !has_streamed; ++trial) {
    Imager<float> imager{queue, sky, samples.source(), options};
    const SkyImages<float> images = imager(queue);
    CAPTURE(imager.facts().blocks, imager.facts().reads);
    REQUIRE(images.cycles.size() == 4);
    CHECK(images.cycles.back().stop == CleanStop::major_gain);
    // Each cycle takes 19 components, since 0.9^18 is just above 0.15.
    const double left = 2 * std::pow(0.9, 3 * 19);
    CHECK(std::abs(queue.download(images.residual)[source_pixel] - left) < 4e-4);
    CHECK(std::abs(queue.download(images.model)[source_pixel] - (2 - left)) < 4e-4);
    CHECK(std::abs(queue.download(images.restored)[source_pixel] - 2) < 4e-4);
    has_streamed = imager.facts().reads > 1;
    has_kept_blocks = has_kept_blocks || (!has_streamed && imager.facts().blocks > 1);
    most_bytes = imager.facts().peak_bytes - 500'000;
  }
  CHECK((has_kept_blocks && has_streamed));
  most_bytes = 1000;
  CHECK_THROWS_WITH(Imager<float>(queue, sky, samples.source(), options), mentions("needs more"));
}

TEST_CASE("the imager refuses samples that it cannot use") {
  Queue queue{Context{native_device()}};
  Samples samples(50);
  CHECK_THROWS_WITH(Imager<float>(queue, {60, 63, 1e-2, 1e-2}, samples.source()), mentions("too coarse"));
  CHECK_THROWS_WITH(samples_in_memory<float>(samples.uvw, samples.values, {}, 2), mentions("same samples"));
  samples.weights[1] = -1;
  CHECK_THROWS_WITH(Imager<float>(queue, sky, samples.source()), mentions("weight -1"));
  std::ranges::fill(samples.weights, 0);
  CHECK_THROWS_WITH(Imager<float>(queue, sky, samples.source()), mentions("all data are flagged"));
}

}  // namespace clkit::test
