#pragma once

#include "clkit/stream/box.hpp"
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

/// fft() with more work on the same blocks, ahead of its first pass and behind its last.
Usage fft_between(Queue& queue, const FftJob& job, const Port& input, const Operations& before,
                  const Operations& after, const Port& output, const PipelineOptions& options);

// For periodic boxes, whose spectra have FftNorm::forward.
FftJob real_transform(const BoxJob& job, FftDirection direction);
/// These two take a half spectrum, and throw NotFinite if its field was not.
Operation finite_check(const Shape& box, bool is_double);
Operation windowing(const PeriodicBox& box, Window window, double radius, bool in_place, bool is_double);

}  // namespace clkit::stream
