#pragma once

#include "clkit/ops/box_filter.hpp"
#include "clkit/ops/power_spectrum.hpp"
#include "clkit/stream/pipeline.hpp"

// Filters and power spectra of periodic boxes, in slabs if need be: only one line of each axis has to fit.
// They throw NotFinite if the field holds NaN or infinity.
namespace clkit::stream {

class NotFinite : public Error {
 public:
  NotFinite() : Error("the field has values that are not finite, or that overflow its transform") {}
};

struct BoxJob {
  PeriodicBox box;
  FftEngine engine = FftEngine::fused;
};

/// The output holds one field for each radius, one after the other.
Usage filter(Queue& queue, const BoxJob& job, Window window, const std::vector<double>& radii,
             const Port& input, const Port& output, const PipelineOptions& options = {});

Usage power_spectrum(Queue& queue, const BoxJob& job, const std::vector<double>& edges, const Port& input,
                     std::vector<PowerBin>& bins, const PipelineOptions& options = {});

}  // namespace clkit::stream
