#pragma once

#include <memory>

#include "clkit/ops/beam.hpp"
#include "clkit/runtime/queue.hpp"

// From CLEAN's model and residual to an image. The last two axes are y and x. T is float or double.
namespace clkit {

/// restored = model convolved with a Gaussian of height 1, with zeros beyond the edges, plus residual.
template <class T>
class Restore {
 public:
  Restore(Queue& queue, const Shape& shape, const Covariance& beam);
  Restore(Restore&&) noexcept;
  Restore& operator=(Restore&&) noexcept;
  ~Restore();

  /// `restored` must overlap neither input.
  void operator()(Queue& queue, const View<const T>& model, const View<const T>& residual,
                  const View<T>& restored);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

/// Divides each plane by a power beam, in place. Correct the model and the residual after CLEAN, then
/// restore.
template <class T>
class PrimaryBeamCorrection {
 public:
  explicit PrimaryBeamCorrection(Queue& queue, double cutoff = 0.1);
  PrimaryBeamCorrection(PrimaryBeamCorrection&&) noexcept;
  PrimaryBeamCorrection& operator=(PrimaryBeamCorrection&&) noexcept;
  ~PrimaryBeamCorrection();

  /// `power` is (y, x). Where it is below the cutoff, not positive or NaN, pixels become `replacement`: use 0
  /// for a model and NaN for a residual.
  void operator()(Queue& queue, const View<T>& image, const View<const T>& power, T replacement);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
