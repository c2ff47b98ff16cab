#pragma once

#include <complex>
#include <memory>
#include <span>

#include "clkit/fft/engine.hpp"
#include "clkit/runtime/queue.hpp"

namespace clkit {

/// Per axis, for N samples and a kernel of K.
enum class ConvolutionMode {
  same,      ///< N outputs, zeros outside.
  full,      ///< N + K - 1 outputs.
  valid,     ///< |N - K| + 1 outputs; one operand must be at least as large on every axis.
  circular,  ///< N outputs, periodic.
};

/// What becomes of NaN and infinite input.
enum class NanTreatment {
  propagate,    ///< Outputs whose window covers one are NaN.
  interpolate,  ///< The kernel is reweighted over the finite samples; NaN where too few remain.
  zero,         ///< They count as 0.
};

/// The method never shows in the result, rounding aside.
enum class ConvolutionMethod {
  fastest,
  direct,   ///< For real kernels up to 16 x 16 x 32, or 256 along the last axis.
  fourier,  ///< In overlap-save tiles or as one transform, whichever is cheaper.
};

struct ConvolutionOptions {
  ConvolutionMode mode = ConvolutionMode::same;
  NanTreatment nan = NanTreatment::propagate;
  bool correlate = false;
  bool normalize = false;  ///< Divide the kernel by its sum.
  /// Per kernel axis, the index of the sample that lands on the output pixel in the modes `same` and
  /// `circular`. Default: K / 2, as scipy.ndimage and astropy.
  std::vector<Index> origin = {};
  FftEngine engine = FftEngine::fused;  ///< With clFFT, the fastest method is always `fourier`.
  ConvolutionMethod method = ConvolutionMethod::fastest;
};

/// The shape that convolving gives. Throws if the shapes and options do not go together.
Shape convolution_shape(const Shape& input, const Shape& kernel, const ConvolutionOptions& options);

/// The sum of a kernel's finite values. Throws, without a device, if a plan would refuse the values.
template <class T>
std::complex<double> checked_kernel_sum(std::span<const T> kernel, const ConvolutionOptions& options);

/// Convolves the last axes, as many as the kernel has, of every plane of an array.
/// T is float or double, or a std::complex of either; correlation conjugates the kernel.
template <class T>
class Convolution {
 public:
  /// `kernel` is row-major and must be finite, unless gaps are interpolated or zeroed: then others count as
  /// 0.
  Convolution(Queue& queue, const Shape& input_shape, std::span<const T> kernel, const Shape& kernel_shape,
              const ConvolutionOptions& options = {});
  Convolution(Convolution&&) noexcept;
  Convolution& operator=(Convolution&&) noexcept;
  ~Convolution();

  [[nodiscard]] const Shape& output_shape() const;

  /// `input` and `output` must not overlap.
  void operator()(Queue& queue, const View<const T>& input, const View<T>& output);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
