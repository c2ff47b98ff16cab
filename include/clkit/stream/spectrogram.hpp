#pragma once

#include "clkit/signal/spectrogram.hpp"
#include "clkit/stream/pipeline.hpp"

namespace clkit::stream {

/// The spectrogram of signals of any length that run along `axis` of a real input. The output has the input's
/// other axes, then bins and frames. The result does not depend on the budget beyond rounding.
Usage spectrogram(Queue& queue, const SpectrogramOptions& settings, int axis, const Port& input,
                  const Port& output, const PipelineOptions& options = {});

}  // namespace clkit::stream
