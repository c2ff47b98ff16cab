// The search, on made-up workloads whose results and delays follow the tuning.

#include <cmath>
#include <thread>

#include "clkit/error.hpp"
#include "measure/rig.hpp"
#include "measure/runs.hpp"
#include "runtime/parameters.hpp"
#include "support/device.hpp"

namespace clkit::measure {
namespace {

Shape square(Index side) { return {side, side}; }

struct Behaviour {
  int delay_ms = 0;
  float result = 1;
  bool fails = false;
};

/// Writes the last of its outputs. `by_value` has 0 for the default.
Workload scripted(const std::string& parameter, const std::map<int, Behaviour>& by_value) {
  const auto plan = [=](Queue& planning, const View<float>& input, const View<float>& output) -> Call {
    const Behaviour behaviour = by_value.at(tuned(planning.device(), parameter, false).value_or(0));
    return [behaviour, last = output.sliced(0, input.size() - 1, 1)](Queue& queue) {
      if (behaviour.fails) throw Error("out of registers");
      std::this_thread::sleep_for(std::chrono::milliseconds{behaviour.delay_ms});
      queue.upload(std::vector{behaviour.result}, last);
    };
  };
  return {"scripted", square, 1, plan, {parameter}};
}

Device with_tuning(Tuning tuning) {
  Device device = test::modest_gpu();
  device.tuning = std::move(tuning);
  return device;
}

std::vector<std::string> verdicts(const TuneResults& results) {
  std::vector<std::string> words;
  for (const Trial& trial : results.trials) words.push_back(trial.verdict);
  return words;
}

TEST_CASE("only a candidate that is right can win, however quick the others are") {
  std::vector<Tuning> settled;
  const TuneOptions options{
      .only = {"direct.group"}, .side = 64, .on_settled = [&](const Tuning& now) { settled.push_back(now); }};
  const Workload workload = scripted(
      "direct.group", {{0, {.delay_ms = 50}}, {32, {.fails = true}}, {128, {.result = 1.001F}}, {256, {}}});
  const TuneResults results =
      tune(with_tuning({{"direct.group", 128}, {"fft.radix", 8}}), options, {workload});
  CHECK(verdicts(results) == std::vector<std::string>{"failed", "wrong", "faster"});
  CHECK_THAT(results.trials[0].detail, mentions("scripted of (64, 64): out of registers"));
  CHECK(results.tuning == Tuning{{"direct.group", 256}, {"fft.radix", 8}});
  CHECK(settled == std::vector{results.tuning});
}

TEST_CASE("a candidate that slows one kernel loses, and an old winner must win again") {
  const Workload gains = scripted("fft.radix", {{0, {.delay_ms = 50}}, {8, {}}, {16, {.result = NAN}}});
  const Workload loses = scripted("fft.radix", {{0, {}}, {8, {.delay_ms = 30}}, {16, {}}});
  const TuneResults results =
      tune(with_tuning({{"fft.radix", 8}}), {.only = {"fft.radix"}, .side = 64}, {gains, loses});
  CHECK(verdicts(results) == std::vector<std::string>{"slower", "wrong"});
  CHECK(results.tuning.empty());
}

TEST_CASE("parameters that the time does not suffice for keep their values") {
  const TuneResults results = tune(with_tuning({{"clip.group", 64}}), {.only = {"clip"}, .seconds = 0});
  CHECK(results.unfinished == std::vector<std::string>{"clip.group", "clip.batches"});
  CHECK(results.tuning == Tuning{{"clip.group", 64}});
}

TEST_CASE("a gain must stand out from the noise") {
  CHECK(beats_noise({0.05, 0.051, 0.049, 0.05, 0.052}));
  CHECK_FALSE(beats_noise({0.01, 0.01, 0.01, 0.01, 0.01}));
  CHECK_FALSE(beats_noise({0.3, -0.1, 0.25, -0.05, 0.1}));
  CHECK_FALSE(beats_noise({0, 0, 3, 0, 0}));
}

TEST_CASE("results differ by a value left out or written too far, but not by rounding") {
  Rig rig{with_tuning({}), 64};
  const auto writing = [&](const std::vector<float>& values) -> Call {
    return
        [&rig, values](Queue& queue) { queue.upload(values, start_of(rig.output(), {std::ssize(values)})); };
  };
  CHECK(rig.agree(writing({5, 1000.001F}), writing({5.000001F, 1000})));
  CHECK_FALSE(rig.agree(writing({5}), writing({5, 1000})));
  CHECK_FALSE(rig.agree(writing({5, 1000}), writing({5})));
}

}  // namespace
}  // namespace clkit::measure
