#pragma once

#include "clkit/ops/convolution.hpp"
#include "clkit/ops/gaussian_smoothing.hpp"
#include "clkit/stream/budget.hpp"
#include "clkit/stream/elements.hpp"

namespace clkit::stream {

/// Convolution, a few planes at a time, or in overlapping tiles if one plane is too large. A tile of twice
/// the kernel's extent has to fit.
template <class T>
Usage convolve(Queue& queue, const Shape& shape, std::span<const T> kernel, const Shape& kernel_shape,
               const ConvolutionOptions& options, const Source<T>& input, const Sink<T>& output,
               const Budget& budget = {});

/// GaussianSmoothing, a few planes at a time. One plane has to fit.
template <class T>
Usage smooth(Queue& queue, const Shape& shape, const Covariance& kernel, const SmoothingOptions& options,
             const Source<T>& input, const Sink<T>& output, const Budget& budget = {});

}  // namespace clkit::stream
