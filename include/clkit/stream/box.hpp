#pragma once

#include "clkit/ops/box_filter.hpp"
#include "clkit/ops/power_spectrum.hpp"
#include "clkit/stream/budget.hpp"
#include "clkit/stream/elements.hpp"

// Filters and power spectra of periodic boxes in slabs. Only one line of each axis has to fit.
namespace clkit::stream {

struct BoxJob {
  PeriodicBox box;
  FftEngine engine = FftEngine::fused;
  Budget budget = {};
};

/// The output holds one field for each radius, one after the other.
template <class T>
Usage filter(Queue& queue, const BoxJob& job, Window window, const std::vector<double>& radii,
             const Source<T>& input, const Sink<T>& output);

template <class T>
Usage power_spectrum(Queue& queue, const BoxJob& job, const std::vector<double>& edges,
                     const Source<T>& input, std::vector<PowerBin>& bins);

}  // namespace clkit::stream
