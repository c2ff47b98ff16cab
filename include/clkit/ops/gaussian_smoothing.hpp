#pragma once

#include <memory>

#include "clkit/fft/engine.hpp"
#include "clkit/ops/beam.hpp"
#include "clkit/runtime/queue.hpp"

namespace clkit {

enum class Edges { zero, wrap };

struct SmoothingOptions {
  Edges edges = Edges::zero;
  /// The kernel's sum: 1 keeps surface brightness, the ratio of beam areas keeps Jy/beam.
  double gain = 1;
  FftEngine engine = FftEngine::fused;
};

/// How many rows and columns away a pixel still shows above rounding errors. Nothing for a kernel so narrow
/// that it is cut off at the Nyquist frequency, and rings across the whole plane. Throws if a plan would.
std::optional<Shape> smoothing_reach(const Covariance& kernel, bool is_double);

/// Multiplies the spectrum of the last two axes of every plane by a Gaussian, which stays right however
/// narrow it is. Pixels that are not finite are interpolated over, and come out as NaN.
/// T is float or double.
template <class T>
class GaussianSmoothing {
 public:
  GaussianSmoothing(Queue& queue, const Shape& shape, const Covariance& kernel,
                    const SmoothingOptions& options = {});
  /// One plan for many kernels, such as those of a cube's channels. It starts with the first; see use().
  GaussianSmoothing(Queue& queue, const Shape& shape, std::span<const Covariance> kernels,
                    const SmoothingOptions& options = {});
  GaussianSmoothing(GaussianSmoothing&&) noexcept;
  GaussianSmoothing& operator=(GaussianSmoothing&&) noexcept;
  ~GaussianSmoothing();

  /// Sets the kernel and the gain of later calls. The kernel must be one of those planned for. This costs
  /// nothing, unless it is several times wider than the image.
  void use(Queue& queue, const Covariance& kernel, double gain = 1);

  /// `input` and `output` must not overlap.
  void operator()(Queue& queue, const View<const T>& input, const View<T>& output);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
