#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "clkit/runtime/device.hpp"

namespace clkit {

/// A choice of a plan that changes its speed, and its results by rounding at most.
struct Parameter {
  std::string_view name;
  // The values to try besides the default. Each must be right for every shape, with any of the others.
  std::vector<int> scalar_candidates;
  std::vector<int> vector_candidates;  ///< Where work-items are SIMD lanes.

  [[nodiscard]] std::vector<int> candidates(const Device& device) const;
};

/// In the order in which they are tuned.
std::span<const Parameter> parameters();

/// The device's value for a parameter, if it is a candidate. Only single precision is tuned.
std::optional<int> tuned(const Device& device, std::string_view name, bool is_double);

}  // namespace clkit
