#pragma once

#include <functional>
#include <vector>

#include "clkit/radio/clean.hpp"

namespace clkit {

/// Cleans one image toward a level of noise. Sidelobes count as noise until their sources are gone, so it is
/// measured again whenever the peak has halved.
class CleanStages {
 public:
  /// With `follows_noise`, the level drops to 3 sigma for as long as the noise falls with the peak.
  explicit CleanStages(bool follows_noise) : follows_noise_(follows_noise) {}

  /// Calls `run_cycle` until `limits` are reached, other than their major gain, and returns those cycles as
  /// one.
  CleanCycle operator()(CleanLimits limits, const std::function<CleanCycle(const CleanLimits&)>& run_cycle);

 private:
  bool follows_noise_;
  std::vector<CleanCycle> stages_;
};

}  // namespace clkit
