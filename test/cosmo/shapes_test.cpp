// test/cli/test_cosmo.py holds the device's own kernel shapes against NumPy. Here a GPU's must agree with
// them.
#include "clkit/stream/cosmo.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"

using namespace clkit;
using namespace clkit::cosmo;
using stream::on_device;

namespace {

constexpr Index side = 36;
constexpr double length = 36;
const Shape box{side, side, side};

ExcursionSet model(const IonizationOptions& options) {
  return {length, side, Collapse::of({}, LinearSpectrum::eisenstein_hu({}), 8, 1e8), options};
}

/// Each stage's result. Arrays on the device serve as ports.
std::vector<std::vector<float>> run_stages(const Device& device) {
  Queue queue{Context{device}};
  std::vector<std::vector<float>> results;
  const Array<float> initial{queue.context(), box};
  const Array<float> density{queue.context(), box};
  stream::initial_conditions(queue, length, LinearSpectrum::eisenstein_hu({}), 5, on_device(initial));
  stream::evolve(queue, length, {0.14, 0.004, Deposit::cloud}, on_device(initial), on_device(density));
  results.push_back(queue.download(initial));
  results.push_back(queue.download(density));

  // The second of two boxes, so that the views have an offset.
  const View<float> neutral = Array<float>{queue.context(), {2, side, side, side}}[1];
  for (const bool is_linear : {false, true}) {
    const Marking marking = is_linear ? Marking::sphere : Marking::centre;
    Ionization<float> ionize{
        queue, model({.efficiency = 12, .largest_radius = 5, .marking = marking, .is_linear = is_linear})};
    ionize(queue, initial, neutral);  // Nothing of this may stay in the plan.
    ionize(queue, density, neutral);
    results.push_back(queue.download(neutral));
  }
  double mean = 0;
  stream::brightness_temperature(queue, 28, on_device(neutral), on_device(density), on_device(initial), mean);
  results.push_back(queue.download(initial));
  results.push_back({static_cast<float>(mean)});
  return results;
}

}  // namespace

TEST_CASE("every stage gives the same in a GPU's shape") {
  const auto native = run_stages(test::native_device());
  const auto modest = run_stages(test::modest_gpu());
  for (std::size_t stage = 0; stage < native.size(); ++stage) {
    CAPTURE(stage);
    CHECK(test::relative_error(modest[stage], native[stage]) < 1e-5);
  }
  for (const int stage : {2, 3}) {
    const auto ionised = std::ranges::count(native[stage], 0.F);
    CHECK((ionised > 400 && ionised < 40000));
  }
}

TEST_CASE("a plan gives the job's result, and NaN for a gap") {
  Queue queue{Context{test::native_device()}};
  std::vector<float> values = test::noise<float>(element_count(box), 1);
  const Array<float> density = queue.upload(values, box);
  const Array<float> planned{queue.context(), box};
  const Array<float> streamed{queue.context(), box};
  const ExcursionSet excursions = model({.efficiency = 10});
  Ionization<float> ionize{queue, excursions};
  stream::NeutralMeans means;
  stream::ionize(queue, excursions, on_device(density), on_device(streamed), means);
  ionize(queue, density, planned);
  CHECK(queue.download(planned) == queue.download(streamed));
  CHECK(queue.download(density) == values);

  CHECK_THROWS_WITH(ionize(queue, density, density), mentions("overlap"));
  CHECK_THROWS_WITH(ionize(queue, density.moved(0, 1), planned), mentions("contiguous"));
  values[777] = NAN;
  queue.upload(values, density);
  ionize(queue, density, planned);
  CHECK(std::ranges::all_of(queue.download(planned), [](float value) { return std::isnan(value); }));
}
