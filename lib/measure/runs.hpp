#pragma once

#include "clkit/measure/benchmark.hpp"
#include "measure/workloads.hpp"

// The public functions, on any list of workloads.
namespace clkit::measure {

/// Whether `selector` is the name or its family.
inline bool stands_for(std::string_view selector, std::string_view name) {
  return selector == name || selector == name.substr(0, name.find('.'));
}

DeviceResults benchmark(const Device& device, const BenchOptions& options, const std::vector<Workload>& all);

}  // namespace clkit::measure
