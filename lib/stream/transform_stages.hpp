#pragma once

#include "clkit/stream/fft.hpp"
#include "stream/passes.hpp"

namespace clkit::stream {

/// The axes that each pass of a transform takes, in forward order. A halved axis is the first's last.
using AxisGroups = std::vector<std::vector<int>>;

/// The ways to divide a transform, from one pass for all axes to a pass for each.
std::vector<AxisGroups> divisions(const FftJob& job);

/// What each of those passes does, in the order they run. Only the first takes the job's input.
std::vector<Operations> transform_stages(const FftJob& job, const AxisGroups& groups, bool input_is_complex,
                                         bool is_double);

}  // namespace clkit::stream
