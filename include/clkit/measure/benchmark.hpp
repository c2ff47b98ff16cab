#pragma once

#include <functional>

#include "clkit/measure/results.hpp"

namespace clkit::measure {

inline constexpr Index smallest_side = 64;
inline constexpr Index largest_side = 32768;

/// Told of each step before it starts: its number from 0, how many there are, and its name.
using OnStep = std::function<void(Index number, Index count, const std::string& name)>;

/// The names that `selectors` stand for, in their own order; all if there are no selectors. A selector is a
/// name, or its family: the part before the dot. Throws if one stands for nothing.
std::vector<std::string> select_names(const std::vector<std::string>& names,
                                      const std::vector<std::string>& selectors);

std::vector<std::string> kernel_names();

struct BenchOptions {
  std::vector<std::string> only = {};  ///< Selectors of kernel_names(). The limits are always measured.
  /// Of the square images; other shapes hold about as many values. Default: 8192 on a device with memory of
  /// its own, else 4096. Halved until the arrays fit.
  std::optional<Index> side = {};
  OnStep on_step = {};
};

/// In single precision. What fails on the device becomes the error of a measurement, and the rest go on.
DeviceResults benchmark(const Device& device, const BenchOptions& options = {});

}  // namespace clkit::measure
