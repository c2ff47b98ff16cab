#pragma once

#include "clkit/ops/convolution.hpp"
#include "fft/filter.hpp"

namespace clkit {

/// What Convolution would run, with hooks on its input and output. Null unless that is fused Fourier passes.
/// Input that is not finite counts as 0. T is float or double.
template <class T>
std::unique_ptr<Filter> hooked_convolution(Queue& queue, const Shape& input_shape, std::span<const T> kernel,
                                           const Shape& kernel_shape, const ConvolutionOptions& options,
                                           const Hooks& hooks);

}  // namespace clkit
