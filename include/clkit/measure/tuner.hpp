#pragma once

#include <limits>

#include "clkit/measure/benchmark.hpp"

namespace clkit::measure {

std::vector<std::string> parameter_names();

struct TuneOptions {
  std::vector<std::string> only = {};  ///< Selectors of parameter_names(). The others keep their values.
  std::optional<Index> side = {};      ///< As for benchmark(). Each kernel also runs at 3/8 of it, or nearly.
  /// No kernel is started after this. A parameter that is not finished keeps its value.
  double seconds = std::numeric_limits<double>::infinity();
  OnStep on_step = {};
  /// Told of all values each time a parameter is finished, so that an interrupted search loses little.
  std::function<void(const Tuning&)> on_settled = {};
};

struct Trial {
  std::string parameter;
  int value = 0;
  /// Against the best before it: "faster", "same" within the noise, or "slower" on some kernel. Or "wrong"
  /// if a result differs from the default's, or "failed".
  std::string verdict = {};
  std::optional<double> speedup = {};  ///< The geometric mean over the kernels, or that of the slower one.
  std::string detail = {};             ///< The kernel that was slower, wrong or failed, and any error.
};

struct TuneResults {
  Tuning tuning;  ///< For store_tuning(), or for Device::tuning.
  Index side = 0;
  std::vector<Trial> trials = {};
  std::vector<std::string> unfinished = {};  ///< Parameters that the time did not suffice for.
};

/// Searches one parameter after another, starting from the device's tuning. It stores nothing.
TuneResults tune(const Device& device, const TuneOptions& options = {});

}  // namespace clkit::measure
