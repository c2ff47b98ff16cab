#include <algorithm>

#include "fft/axis_transform.hpp"
#include "fft/tables.hpp"
#include "fft/transform.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

/// A leading axis of length 1, so that even a single line has an axis to be numbered along.
RawView with_leading_axis(RawView view) {
  view.layout.shape.insert(view.layout.shape.begin(), 1);
  view.layout.strides.insert(view.layout.strides.begin(), 0);
  return view;
}

/// One axis after another, in place in the output wherever that is large enough.
class FusedTransform final : public Transform {
 public:
  FusedTransform(Queue& queue, const TransformSpec& spec) {
    // The halved axis comes first going forward and last going back. The others run from the last axis,
    // whose lines are contiguous.
    std::vector<int> order = spec.axes;
    if (spec.is_real) order.pop_back();
    std::erase_if(order, [&](int axis) { return spec.shape[axis] == 1; });
    std::sort(order.rbegin(), order.rend());
    if (spec.is_real || order.empty())
      order.insert(spec.inverse ? order.end() : order.begin(), spec.axes.back());

    Index scratch_size = 0;
    for (const int axis : order) {
      const bool is_real = spec.is_real && axis == spec.axes.back();
      Shape shape = is_real ? spec.shape : spec.spectrum_shape();
      shape.insert(shape.begin(), 1);
      axes_.emplace_back(queue, AxisSpec{fmt::format("fft axis {}", axis), spec.is_double, shape, axis + 1,
                                         is_real, spec.inverse, axis == order.back() ? spec.scale : 1,
                                         spec.hooks.of_pass(axis == order.front(), axis == order.back())});
      if (const Shape& needed = axes_.back().scratch_shape(); !needed.empty()) {
        scratch_size = std::max(scratch_size, element_count(needed));
      }
    }

    const Index value_bytes = complex_bytes(spec.is_double);
    scratch_ = RawView::allocate(queue.context(), {scratch_size}, value_bytes);
    if (spec.is_real && spec.inverse && order.size() > 1) {
      spectrum_ = RawView::allocate(queue.context(), spec.spectrum_shape(), value_bytes);
    }
    for (AxisTransform& axis : axes_) axis.prepare(queue, scratch_);
  }

  void operator()(Queue& queue, const RawView& input, const RawView& output, const Gate& gate) override {
    schedule_(queue, input, output, gate, 0, [&] { return plan(input, output, gate); });
  }

 private:
  PassLaunches plan(const RawView& input, const RawView& output, const Gate& gate) {
    PassLaunches launches;
    const RawView* from = &input;
    for (AxisTransform& axis : axes_) {
      const RawView* to = spectrum_.buffer && &axis != &axes_.back() ? &spectrum_ : &output;
      axis.plan(with_leading_axis(*from), with_leading_axis(*to), scratch_, gate, launches);
      from = to;
    }
    return launches;
  }

  Schedule schedule_;
  std::vector<AxisTransform> axes_;
  RawView scratch_;
  RawView spectrum_;  // Spares the input of an inverse real transform.
};

}  // namespace

std::unique_ptr<Transform> make_fused_transform(Queue& queue, const TransformSpec& spec) {
  return std::make_unique<FusedTransform>(queue, spec);
}

}  // namespace clkit
