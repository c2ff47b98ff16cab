#include "clkit/radio/clean_stages.hpp"

#include <algorithm>
#include <cmath>

namespace clkit {
namespace {

/// Whether the noise has been falling with the peak, and so is still the sidelobes of what is left.
bool is_noise_falling(const std::vector<CleanCycle>& cycles) {
  const CleanCycle& now = cycles.back();
  const auto before = std::find_if(cycles.rbegin(), cycles.rend(), [&](const CleanCycle& cycle) {
    return cycle.first_peak > 1.4 * now.first_peak;
  });
  return before != cycles.rend() &&
         now.noise / before->noise < std::cbrt(now.first_peak / before->first_peak);
}

}  // namespace

CleanCycle CleanStages::operator()(CleanLimits limits,
                                   const std::function<CleanCycle(const CleanLimits&)>& run_cycle) {
  limits.major_gain = limits.sigmas == 0 ? 1 : 0.5;
  const std::size_t first = stages_.size();
  for (Index taken = 0;;) {
    CleanCycle cycle = stages_.emplace_back(run_cycle(limits));
    if (cycle.components == 0 && follows_noise_ && is_noise_falling(stages_))
      cycle = run_cycle({limits.components, limits.threshold, 3, limits.major_gain});
    if (cycle.components == 0 || cycle.stop == CleanStop::component_limit ||
        cycle.stop == CleanStop::divergence || limits.sigmas == 0) {
      cycle.components += taken;
      cycle.components_at_lowest += taken;
      cycle.first_peak = stages_[first].first_peak;
      cycle.noise = stages_[first].noise;
      return cycle;
    }
    taken += cycle.components;
    limits.components -= cycle.components;
  }
}

}  // namespace clkit
