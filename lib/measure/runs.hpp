#pragma once

#include <algorithm>

#include "clkit/measure/tuner.hpp"
#include "measure/workloads.hpp"

namespace clkit::measure {

/// Whether `selector` is the name or its family.
inline bool stands_for(std::string_view selector, std::string_view name) {
  return selector == name || selector == name.substr(0, name.find('.'));
}

inline bool depends_on(const Workload& workload, std::string_view parameter) {
  return std::ranges::any_of(workload.tuned_by,
                             [&](const auto& each) { return stands_for(each, parameter); });
}

/// Whether rounds with these logarithms of a speed-up show a gain of 2% and three standard errors more.
bool beats_noise(const std::vector<double>& gains);

// The public functions, on any list of workloads.
DeviceResults benchmark(const Device& device, const BenchOptions& options, const std::vector<Workload>& all);
TuneResults tune(const Device& device, const TuneOptions& options, const std::vector<Workload>& all);

}  // namespace clkit::measure
