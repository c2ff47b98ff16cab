#include "clkit/ops/gradient.hpp"

#include <algorithm>
#include <numeric>

#include "ops/instantiate.hpp"
#include "ops/sweep.hpp"
#include "runtime/fail.hpp"
#include "runtime/parameters.hpp"

namespace clkit {
namespace {

constexpr int most_components = 3;

std::vector<int> last_axes(int count) {
  std::vector<int> axes(count);
  std::iota(axes.begin(), axes.end(), -count);
  return axes;
}

std::vector<int> checked_axes(const char* operation, const Shape& shape, std::vector<int> axes) {
  if (axes.empty() || axes.size() > most_components) {
    fail("{}: needs 1 to {} axes, not {}", operation, most_components, axes.size());
  }
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    *axis = normalize_axis(*axis, static_cast<int>(shape.size()));
    if (std::find(axes.begin(), axis, *axis) != axis) fail("{}: axis {} is given twice", operation, *axis);
  }
  return axes;
}

/// The image's axes that the kernel sees unmerged, in its order: those with a component, and last the one
/// that work-items sweep, which is the innermost that fills a lane.
std::vector<int> kernel_axes(const Shape& shape, std::vector<int> axes, Index shortest_row) {
  int swept = static_cast<int>(shape.size()) - 1;
  while (swept >= 0 && shape[swept] < shortest_row) --swept;
  if (swept < 0) swept = static_cast<int>(shape.size()) - 1;
  std::erase(axes, swept);
  std::sort(axes.begin(), axes.end());
  axes.push_back(swept);
  return axes;
}

Layout with_axes_last(const Layout& layout, const std::vector<int>& axes) {
  Layout result{{}, {}, layout.offset};
  const auto append = [&](int axis) {
    result.shape.push_back(layout.shape[axis]);
    result.strides.push_back(layout.strides[axis]);
  };
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) append(axis);
  }
  std::for_each(axes.begin(), axes.end(), append);
  return result;
}

/// AXES of ops/gradient.cl: two bits a component.
Index packed_axes(const std::vector<int>& axes, const std::vector<int>& kernel_order) {
  Index packed = 0;
  for (std::size_t component = 0; component < axes.size(); ++component) {
    const Index from_end = kernel_order.end() - std::ranges::find(kernel_order, axes[component]);
    packed |= (SweepKernel::rank - from_end) << (2 * component);
  }
  return packed;
}

/// More loads in flight are faster for as long as they fit the registers.
int gpu_steps(const Device& device, bool is_double, const std::vector<int>& axes) {
  return tuned(device, "sweep.gradient_steps", is_double).value_or(axes.size() < 3 ? 8 : 4);
}

/// What both operators share: each relates an image to a field with one component for each of `axes`.
template <class T>
struct Differences {
  Differences(const Queue& queue, const char* operation, const Shape& shape, const std::vector<int>& axes)
      : image_shape(shape),
        field_shape(shape),
        order(kernel_axes(shape, axes, std::max(2, queue.device().lanes<T>()))),
        kernel(queue.context(), sizeof(T),
               {embedded("ops/gradient.cl"),
                operation,
                {{"COMPONENTS", std::ssize(axes)}, {"AXES", packed_axes(axes, order)}}},
               gpu_steps(queue.device(), sizeof(T) == sizeof(double), axes)) {
    field_shape.insert(field_shape.begin(), std::ssize(axes));
  }

  void run(Queue& queue, RawView image, RawView field) {
    const Index component_stride = field.layout.strides[0];
    image.layout = with_axes_last(image.layout, order);
    field.layout = with_axes_last(field.layout.at(0, 0), order);
    const Index bytes = (1 + field_shape[0]) * image.element_bytes;
    for_each_view_slab({image, field}, static_cast<int>(order.size()), SweepKernel::rank,
                       [&](const RawViews& slab) { kernel(queue, slab, bytes, component_stride); });
  }

  Shape image_shape;
  Shape field_shape;
  std::vector<int> order;
  SweepKernel kernel;
};

}  // namespace

template <class T>
struct Gradient<T>::Plan : Differences<T> {
  using Differences<T>::Differences;
};

template <class T>
Gradient<T>::Gradient(Queue& queue, const Shape& input_shape, const std::vector<int>& axes) {
  require_not_empty("gradient: the input", input_shape);
  if (input_shape.empty()) fail("gradient: the input is a single number, with no axis");
  const std::vector<int> chosen = axes.empty() ? last_axes(input_shape.size() == 1 ? 1 : 2) : axes;
  plan_ =
      std::make_unique<Plan>(queue, "gradient", input_shape, checked_axes("gradient", input_shape, chosen));
}

template <class T>
const Shape& Gradient<T>::output_shape() const {
  return plan_->field_shape;
}

template <class T>
void Gradient<T>::operator()(Queue& queue, const View<const T>& input, const View<T>& output) {
  require_shape("gradient: the input", input.raw(), plan_->image_shape);
  require_shape("gradient: the output", output.raw(), plan_->field_shape);
  require_separate("gradient", input.raw(), output.raw());
  plan_->run(queue, input.raw(), output.raw());
}

template <class T>
struct Divergence<T>::Plan : Differences<T> {
  using Differences<T>::Differences;
};

template <class T>
Divergence<T>::Divergence(Queue& queue, const Shape& input_shape, const std::vector<int>& axes) {
  require_not_empty("divergence: the input", input_shape);
  if (input_shape.empty() || input_shape[0] > std::min<Index>(most_components, std::ssize(input_shape) - 1)) {
    fail(
        "divergence: the first axis must hold 1 to {} components, each with an axis of its own, but the "
        "shape is {}",
        most_components, to_string(input_shape));
  }
  const int components = static_cast<int>(input_shape[0]);
  if (!axes.empty() && std::ssize(axes) != components) {
    fail("divergence: the input has {} components, but {} axes are given", components, axes.size());
  }
  const Shape shape{input_shape.begin() + 1, input_shape.end()};
  const std::vector<int> chosen = axes.empty() ? last_axes(components) : axes;
  plan_ = std::make_unique<Plan>(queue, "divergence", shape, checked_axes("divergence", shape, chosen));
}

template <class T>
const Shape& Divergence<T>::output_shape() const {
  return plan_->image_shape;
}

template <class T>
void Divergence<T>::operator()(Queue& queue, const View<const T>& input, const View<T>& output) {
  require_shape("divergence: the input", input.raw(), plan_->field_shape);
  require_shape("divergence: the output", output.raw(), plan_->image_shape);
  require_separate("divergence", input.raw(), output.raw());
  plan_->run(queue, output.raw(), input.raw());
}

CLKIT_INSTANTIATE_PLAN(Gradient);
CLKIT_INSTANTIATE_PLAN(Divergence);

}  // namespace clkit
