#include "clkit/measure/benchmark.hpp"

#include <cmath>

#include "clkit/runtime/tuning.hpp"
#include "measure/rig.hpp"
#include "measure/runs.hpp"
#include "measure/timing.hpp"
#include "runtime/fail.hpp"
#include "runtime/staging.hpp"

namespace clkit::measure {
namespace {

constexpr Index float_bytes = sizeof(float);

/// A measurement with its name and size, and what gives the ways to do it. The fastest of them counts.
struct Step {
  Measurement measurement;
  std::function<std::vector<Call>(Rig&)> prepare;
};

void time_into(Measurement& measurement, Queue& queue, const Call& call) {
  constexpr std::size_t fewest_batches = 3;
  constexpr std::size_t most_batches = 9;
  constexpr double budget_seconds = 1;
  BatchTimer timer{queue, call};
  std::vector<double> times;
  for (const Stopwatch watch;
       times.size() < fewest_batches || (times.size() < most_batches && watch.seconds() < budget_seconds);) {
    times.push_back(timer.seconds_a_call());
  }
  const double median = quantile(times, 0.5);
  if (measurement.seconds > 0 && measurement.seconds <= median) return;
  measurement.seconds = median;
  measurement.spread = (quantile(times, 0.75) - quantile(times, 0.25)) / median;
}

Step copy_step(Index count) {
  return {{"copy", {count}, 2 * count * float_bytes}, [count](Rig& rig) {
            const Call by_kernel = [&rig, count](Queue&) { rig.copy(count); };
            const Call by_driver = [&rig, count](Queue& queue) {
              copy_elements(queue, rig.input().raw(), 0, rig.output().raw(), 0, count);
            };
            return std::vector{by_kernel, by_driver};
          }};
}

Step link_step(bool uploads, Index count) {
  return {
      {uploads ? "upload" : "download", {count}, count * float_bytes}, [=](Rig& rig) {
        const auto pinned =
            std::make_shared<StagingBlock>(rig.queue(), CopyQueues{rig.queue()}, count * float_bytes);
        const std::span host{reinterpret_cast<float*>(pinned->on_host()), static_cast<std::size_t>(count)};
        const View<float> on_device = start_of(rig.output(), {count});
        rig.queue().download(on_device, host);
        return std::vector<Call>{[uploads, pinned, host, on_device](Queue& queue) {
          uploads ? queue.upload(host, on_device) : queue.download(on_device, host);
        }};
      }};
}

Step launch_step(bool waits) {
  return {{waits ? "round-trip" : "launch"}, [waits](Rig& rig) {
            return std::vector<Call>{[&rig, waits](Queue& queue) {
              rig.copy(4);
              if (waits) queue.finish();
            }};
          }};
}

Step kernel_step(const Workload& workload, Index side) {
  const Shape shape = workload.shape(side);
  const Index floats = std::llround(workload.traffic * static_cast<double>(element_count(shape)));
  return {{workload.name, shape, floats * float_bytes},
          [&workload, side](Rig& rig) { return std::vector{rig.plan(workload, side)}; }};
}

std::vector<std::string> names_of(const std::vector<Workload>& all) {
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Workload& workload : all) names.push_back(workload.name);
  return names;
}

}  // namespace

std::vector<std::string> select_names(const std::vector<std::string>& names,
                                      const std::vector<std::string>& selectors) {
  for (const std::string& selector : selectors) {
    if (std::ranges::none_of(names, [&](const std::string& name) { return stands_for(selector, name); }))
      fail("'{}' is not one of {}, nor the part of one before the dot", selector, fmt::join(names, ", "));
  }
  std::vector<std::string> selected;
  for (const std::string& name : names) {
    const auto selects = [&](const std::string& selector) { return stands_for(selector, name); };
    if (selectors.empty() || std::ranges::any_of(selectors, selects)) selected.push_back(name);
  }
  return selected;
}

std::vector<std::string> kernel_names() { return names_of(workloads()); }

DeviceResults benchmark(const Device& device, const BenchOptions& options) {
  return benchmark(device, options, workloads());
}

DeviceResults benchmark(const Device& device, const BenchOptions& options, const std::vector<Workload>& all) {
  const std::vector<std::string> selected = select_names(names_of(all), options.only);
  const Index side = fitting_side(device, options.side);
  const Index link_floats = std::min(side * side, Index{16} << 20);
  std::vector steps{copy_step(2 * side * side / 4 * 4), link_step(true, link_floats),
                    link_step(false, link_floats), launch_step(false), launch_step(true)};
  const std::size_t limit_count = steps.size();
  for (const Workload& workload : all) {
    if (std::ranges::count(selected, workload.name) > 0) steps.push_back(kernel_step(workload, side));
  }

  DeviceResults results{.name = device.name,
                        .kind = std::string{to_string(device.kind)},
                        .platform = device.platform,
                        .driver = device.driver,
                        .tuning = device.tuning ? *device.tuning : stored_tuning(device),
                        .side = side};
  std::optional<Rig> rig;
  for (std::size_t number = 0; number < steps.size(); ++number) {
    Measurement& measurement = steps[number].measurement;
    if (options.on_step) options.on_step(static_cast<Index>(number), std::ssize(steps), measurement.name);
    try {
      if (!rig) rig.emplace(device, side);
      for (const Call& call : steps[number].prepare(*rig)) time_into(measurement, rig->queue(), call);
    } catch (const std::exception& error) {
      measurement = {.name = measurement.name, .error = error.what()};
      rig.reset();
    }
    (number < limit_count ? results.limits : results.kernels).push_back(measurement);
  }
  return results;
}

}  // namespace clkit::measure
