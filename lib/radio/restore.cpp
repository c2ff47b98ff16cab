#include "clkit/radio/restore.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "clkit/ops/arithmetic.hpp"
#include "clkit/ops/convolution.hpp"
#include "clkit/runtime/kernel.hpp"
#include "ops/gaussian_samples.hpp"
#include "ops/instantiate.hpp"
#include "ops/slabs.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

// Sampled, and not applied as a spectrum, so that a component keeps its height under a beam of few pixels
// too.
template <class T>
Convolution<T> beam_convolution(Queue& queue, const Shape& shape, const Covariance& beam) {
  if (shape.size() < 2) fail("restore: an image needs two axes, not shape {}", to_string(shape));
  if (!(beam.xx > 0 && determinant(beam) > 0 && std::isfinite(determinant(beam))))
    fail("restore: the beam needs a finite width above 0 in every direction");
  const auto reach = [](double variance, Index extent) {
    const double negligible = std::sqrt(-2 * variance * std::log(std::numeric_limits<T>::epsilon() / 8));
    return static_cast<Index>(std::min(negligible, static_cast<double>(extent - 1)));
  };
  const Index rows = reach(beam.yy, shape.end()[-2]);
  const Index columns = reach(beam.xx, shape.back());
  return {queue, shape, gaussian_samples<T>(beam, 1, rows, columns), {2 * rows + 1, 2 * columns + 1}};
}

}  // namespace

template <class T>
struct Restore<T>::Plan {
  Convolution<T> convolve;
  Add<T> add;
};

template <class T>
Restore<T>::Restore(Queue& queue, const Shape& shape, const Covariance& beam)
    : plan_(new Plan{beam_convolution<T>(queue, shape, beam), Add<T>{queue}}) {}

template <class T>
void Restore<T>::operator()(Queue& queue, const View<const T>& model, const View<const T>& residual,
                            const View<T>& restored) {
  require_shape("restore: the residual", residual.raw(), plan_->convolve.output_shape());
  require_separate("restore", residual.raw(), restored.raw());
  plan_->convolve(queue, model, restored);
  plan_->add(queue, restored, residual);
}

template <class T>
struct PrimaryBeamCorrection<T>::Plan {
  Kernel<View<T>, View<const T>, T, T> divide;
  T cutoff;
};

template <class T>
PrimaryBeamCorrection<T>::PrimaryBeamCorrection(Queue& queue, double cutoff) {
  if (std::isnan(cutoff)) fail("primary beam: the cutoff is not a number");
  const KernelSpec spec{embedded("radio/pixels.cl"), "divide_by_beam", lane_defines<T>(queue.device(), 1)};
  plan_.reset(new Plan{{queue.context(), spec}, static_cast<T>(cutoff)});
}

template <class T>
void PrimaryBeamCorrection<T>::operator()(Queue& queue, const View<T>& image, const View<const T>& power,
                                          T replacement) {
  if (!image || image.rank() < 2) fail("primary beam: the image needs two axes");
  require_shape("primary beam: the power", power.raw(), {image.extent(-2), image.extent(-1)});
  require_separate("primary beam", power.raw(), image.raw());
  for_each_view_slab({image.raw()}, 2, 3, [&](const RawViews& slab) {
    const View<T> planes{slab[0]};
    plan_->divide(queue, over(planes), planes, power, plan_->cutoff, replacement);
  });
}

CLKIT_INSTANTIATE_PLAN(Restore);
CLKIT_INSTANTIATE_PLAN(PrimaryBeamCorrection);

}  // namespace clkit
