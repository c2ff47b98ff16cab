#include "clkit/ops/arithmetic.hpp"

#include <algorithm>

#include "ops/instantiate.hpp"
#include "ops/sweep.hpp"
#include "runtime/fail.hpp"
#include "runtime/parameters.hpp"

namespace clkit {
namespace {

template <class T>
SweepKernel arithmetic_kernel(const Queue& queue, const char* entry) {
  const int gpu_steps = tuned(queue.device(), "sweep.steps", sizeof(T) == sizeof(double)).value_or(4);
  return {queue.context(), sizeof(T), {embedded("ops/arithmetic.cl"), entry}, gpu_steps};
}

/// `factors` repeated over the planes of an array of this shape.
Layout factor_of_each_element(const Layout& factors, const Shape& shape) {
  const auto first_plane_axis = shape.end() - std::min<Index>(2, std::ssize(shape));
  const Shape planes{shape.begin(), first_plane_axis};
  Layout layout = factors;
  if (factors.shape == Shape{element_count(planes)}) {
    layout = Layout::row_major(planes);
    layout.offset = factors.offset;
    for (Index& stride : layout.strides) stride *= factors.strides[0];
  } else if (factors.shape != planes) {
    fail("scale: an array of shape {} has {} planes, but the factors have shape {}", to_string(shape),
         element_count(planes), to_string(factors.shape));
  }
  return repeated_along(std::move(layout), {first_plane_axis, shape.end()});
}

}  // namespace

template <class T>
struct Scale<T>::Plan {
  SweepKernel by_number;
  SweepKernel by_plane;
};

template <class T>
Scale<T>::Scale(Queue& queue)
    : plan_(new Plan{arithmetic_kernel<T>(queue, "scale"), arithmetic_kernel<T>(queue, "scale_planes")}) {}

template <class T>
void Scale<T>::operator()(Queue& queue, const View<T>& array, T factor) {
  if (!array) fail("scale: the array is missing");
  for_each_view_slab({array.raw()}, 0, SweepKernel::rank,
                     [&](const RawViews& slab) { plan_->by_number(queue, slab, 2 * sizeof(T), factor); });
}

template <class T>
void Scale<T>::operator()(Queue& queue, const View<T>& array, const View<const T>& factors) {
  if (!array) fail("scale: the array is missing");
  if (!factors) fail("scale: the factors are missing");
  if (array.raw().overlaps(factors.raw())) fail("scale: the factors must not overlap the array");
  const RawView repeated = factors.raw().with(factor_of_each_element(factors.layout(), array.shape()));
  for_each_view_slab({array.raw(), repeated}, 0, SweepKernel::rank,
                     [&](const RawViews& slab) { plan_->by_plane(queue, slab, 2 * sizeof(T)); });
}

template <class T>
struct Add<T>::Plan {
  SweepKernel kernel;
};

template <class T>
Add<T>::Add(Queue& queue) : plan_(new Plan{arithmetic_kernel<T>(queue, "add")}) {}

template <class T>
void Add<T>::operator()(Queue& queue, const View<T>& sum, const View<const T>& term, T weight) {
  if (!sum || !term) fail("add: an operand is missing");
  if (sum.shape() != term.shape()) {
    fail("add: the shapes {} and {} differ", to_string(sum.shape()), to_string(term.shape()));
  }
  if (sum.layout() != term.layout()) require_separate("add", term.raw(), sum.raw());
  for_each_view_slab({sum.raw(), term.raw()}, 0, SweepKernel::rank,
                     [&](const RawViews& slab) { plan_->kernel(queue, slab, 3 * sizeof(T), weight); });
}

CLKIT_INSTANTIATE_PLAN(Scale);
CLKIT_INSTANTIATE_PLAN(Add);

}  // namespace clkit
