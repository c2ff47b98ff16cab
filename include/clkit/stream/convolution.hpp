#pragma once

#include "clkit/ops/convolution.hpp"
#include "clkit/stream/pipeline.hpp"

namespace clkit::stream {

/// Convolution a few planes at a time, or in overlapping tiles: only a tile of about three times the kernel's
/// extents has to fit. T is the type of the result, and real input will do for a complex one.
template <class T>
Usage convolve(Queue& queue, std::span<const T> kernel, const Shape& kernel_shape,
               const ConvolutionOptions& settings, const Port& input, const Port& output,
               const PipelineOptions& options = {});

/// How a pipeline can cut a Convolution's arrays as they are: into tiles only in the mode `same`.
std::vector<AxisUse> convolution_axes(const Shape& shape, const Shape& kernel_shape,
                                      const ConvolutionOptions& settings);

}  // namespace clkit::stream
