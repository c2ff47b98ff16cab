#pragma once

#include "beam_change.hpp"
#include "clkit/ops/gaussian_smoothing.hpp"
#include "step.hpp"

namespace clkit::cli {

/// Planes are cut only if they do not fit, and only if that changes no more than the rounding.
std::vector<stream::AxisUse> smoothing_axes(const Job& job, int rank,
                                            const std::vector<std::optional<PlaneChange>>& changes,
                                            Edges edges);

/// Smooths blocks of an array whose axes before the last two are `planes`. There is one
/// change for all planes, or one for each; a plane without one becomes NaN.
stream::Planner smoothing_planner(const Job& job, const Shape& planes,
                                  const std::vector<std::optional<PlaneChange>>& changes,
                                  const SmoothingOptions& options);

}  // namespace clkit::cli
