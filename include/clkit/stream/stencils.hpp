#pragma once

#include <limits>

#include "clkit/signal/max_filter.hpp"
#include "clkit/signal/total_variation.hpp"
#include "clkit/stream/pipeline.hpp"

namespace clkit::stream {

struct PeakSearch {
  PeakSink take = {};  ///< Unset: there is no search.
  double threshold = -std::numeric_limits<double>::infinity();
};

/// MaxFilter as it is: planes are cut into overlapping tiles, unless they wrap.
Operation max_filtering(const Shape& shape, const Footprint& footprint, const MaxFilterOptions& settings,
                        bool is_double);

/// MaxFilter with any edges, for which only a tile of about three times the footprint's extents has to fit.
/// The output may have nowhere to go. Peaks wait on the host until all before them are known.
Usage max_filter(Queue& queue, const Footprint& footprint, const MaxFilterOptions& settings,
                 const PeakSearch& peaks, const Port& input, const Port& output,
                 const PipelineOptions& options = {});

/// TotalVariation as it is: planes are cut into overlapping tiles only if they have no stop test.
Operation denoising(const Shape& shape, const TotalVariationOptions& settings, bool is_double);

/// TotalVariation for planes that do not fit. Passes over its tiles find where a plane stops, and one more
/// goes that far. A tile of about three times as many samples as iterations along each axis has to fit.
Usage denoise_in_tiles(Queue& queue, const TotalVariationOptions& settings, const Port& input,
                       const Port& output, const PipelineOptions& options = {});

}  // namespace clkit::stream
