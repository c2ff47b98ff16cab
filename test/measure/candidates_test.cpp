// Tuned plans against the default ones, which the other folders hold to independent references.

#include "measure/rig.hpp"
#include "measure/runs.hpp"
#include "runtime/parameters.hpp"
#include "support/device.hpp"

namespace clkit::measure {
namespace {

void check_against_default(Rig& rig, const Workload& workload, Index side, const Tuning& tuning) {
  std::string values;
  for (const auto& [name, value] : tuning) values += " " + name + "=" + std::to_string(value);
  INFO(workload.name << " at side " << side << " with" << values);
  CHECK(rig.agree(rig.plan(workload, side, tuning), rig.plan(workload, side, Tuning{})));
}

const Workload& workload_named(std::string_view name) {
  return *std::ranges::find(workloads(), name, &Workload::name);
}

TEST_CASE("every candidate gives the default's results") {
  // Each program takes a second to compile, so all parameters move together, on few kernels.
  const std::vector<std::pair<std::string, Index>> cases{
      {"add", 301}, {"divergence", 301}, {"convolve.direct", 301}, {"clip.columns", 37}, {"fft", 240}};
  for (const Device& device : test::both_shapes()) {
    Rig rig{device, 301};
    for (const auto& [name, side] : cases) {
      const Workload& workload = workload_named(name);
      if (name == "add" && device.vector_bytes > 0) continue;  // It has no parameter of its own there.
      for (std::size_t place = 0;; ++place) {
        Tuning tuning;
        for (const Parameter& parameter : parameters()) {
          const std::vector<int> candidates = parameter.candidates(device);
          if (depends_on(workload, parameter.name) && place < candidates.size())
            tuning.emplace(parameter.name, candidates[place]);
        }
        if (tuning.empty()) break;
        check_against_default(rig, workload, side, tuning);
      }
    }
  }
}

// Takes many minutes: test_measure '[slow]', or for one workload test_measure '[slow]' -c beam
TEST_CASE("every candidate by itself gives the default's results on all its kernels", "[.slow]") {
  constexpr Index side = 1080;
  for (const Workload& workload : workloads()) {
    DYNAMIC_SECTION(workload.name) {
      for (const Device& device : test::both_shapes()) {
        Rig rig{device, side};
        for (const Parameter& parameter : parameters()) {
          if (!depends_on(workload, parameter.name)) continue;
          for (const int value : parameter.candidates(device))
            check_against_default(rig, workload, side, {{std::string{parameter.name}, value}});
        }
      }
    }
  }
}

TEST_CASE("every parameter is timed on some kernel") {
  for (const Parameter& parameter : parameters()) {
    INFO(parameter.name);
    CHECK(std::ranges::any_of(workloads(),
                              [&](const Workload& each) { return depends_on(each, parameter.name); }));
  }
}

}  // namespace
}  // namespace clkit::measure
