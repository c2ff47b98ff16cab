// That plans follow each parameter. Nothing is launched.

#include "clkit/ops/gaussian_smoothing.hpp"
#include "fft/pass_shape.hpp"
#include "measure/runs.hpp"
#include "ops/clip_tuning.hpp"
#include "runtime/parameters.hpp"
#include "support/device.hpp"

namespace clkit::measure {
namespace {

/// Numbers that describe the transforms and the clipping planned for a device.
std::vector<Index> planned_shapes(const Context& context) {
  std::vector<Index> numbers;
  for (const Index length : {64, 225, 4096}) {
    for (const bool across : {false, true}) {
      const PassShape shape =
          shape_pass(context.device(), {.length = length, .across = across}).value_or(PassShape{});
      numbers.insert(numbers.end(), {shape.lanes, shape.slots, shape.line_threads});
      numbers.insert(numbers.end(), shape.radices.begin(), shape.radices.end());
    }
    const Teams teams = clip::choose_holding(context.device(), {.count = 1000, .length = length}, 256).teams;
    numbers.insert(numbers.end(), {teams.size, teams.per_group});
  }
  Queue rehearsal{context.dry_run()};
  const GaussianSmoothing<float> smoothing{rehearsal, {4096, 512, 512}, {4, 0, 4}};
  numbers.push_back(rehearsal.context().memory_use().bytes);
  return numbers;
}

/// Whether planning the first workload that depends on the parameter needs a program not yet seen.
bool needs_new_program(const Context& context, std::string_view parameter) {
  const auto workload =
      std::ranges::find_if(workloads(), [&](auto& each) { return depends_on(each, parameter); });
  REQUIRE(workload != workloads().end());
  const int before = context.build_counts().compiled;
  Queue queue{context};
  workload->plan(queue, Array<float>{context, workload->shape(64)}, Array<float>{context, {2 * 64 * 64}});
  return context.build_counts().compiled > before;
}

TEST_CASE("plans follow each parameter") {
  for (const Device& device : test::both_shapes()) {
    const Context untuned = Context{device, {.cache_dir = ""}}.with_tuning({});
    for (const Parameter& parameter : parameters()) {
      INFO(parameter.name);
      const std::vector<int> candidates = parameter.candidates(device);
      if (candidates.empty()) continue;
      const auto set_to = [&](int value) {
        return untuned.with_tuning({{std::string{parameter.name}, value}});
      };
      if (stands_for("fft", parameter.name) || stands_for("clip", parameter.name)) {
        CHECK(std::ranges::any_of(
            candidates, [&](int value) { return planned_shapes(set_to(value)) != planned_shapes(untuned); }));
        CHECK(planned_shapes(set_to(3)) == planned_shapes(untuned));
      } else {
        needs_new_program(untuned, parameter.name);
        CHECK(needs_new_program(set_to(candidates.front()), parameter.name));
        CHECK_FALSE(needs_new_program(set_to(3), parameter.name));
      }
    }
  }
}

}  // namespace
}  // namespace clkit::measure
