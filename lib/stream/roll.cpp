#include "stream/roll.hpp"

#include "clkit/runtime/kernel.hpp"
#include "stream/passes.hpp"

namespace clkit::stream {
namespace {

/// The kernel's `axes`. One that does not move joins the one before it, which makes runs long.
Shape merged_axes(const Shape& shape, const Shape& shifts) {
  Shape axes;
  Index inner = 1;
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (shifts[axis] == 0 && axis > 0) {
      inner *= shape[axis];
      continue;
    }
    axes.insert(axes.end(), {shape[axis] * inner, shifts[axis] * inner});
    inner = 1;
  }
  return axes;
}

RawView as_line(const RawView& view) { return view.with(view.layout.reshaped({view.layout.size()})); }

}  // namespace

Operation roll(const Shape& shape, Shape shifts, bool from_complex, ComplexPart part, bool is_double) {
  static constexpr std::array functions{"both", "real_part", "imaginary_part", "amplitude", "power", "phase"};
  const bool to_complex = part == ComplexPart::both;
  const char* const label = !to_complex ? "take part" : from_complex ? "shift" : "to complex";
  shifts.resize(shape.size());
  const auto plan = [=](Queue& queue, const Shape& block_shape) -> BlockFunction {
    const Index run = queue.device().kind == DeviceKind::cpu ? 256 : 1;
    const Defines defines = lane_defines(queue.device(), is_double, 1) +
                            Defines{{"FROM_COMPLEX", from_complex},
                                    {"RUN", run},
                                    {"PART", functions[static_cast<int>(part)]},
                                    {"RESULT", to_complex ? "complex_value" : "real"}};
    const auto kernel = std::make_shared<Kernel<RawView, RawView, cl_mem, cl_int>>(
        queue.context(), KernelSpec{embedded("stream/roll.cl"), "roll", defines, label});
    const Shape merged = merged_axes(block_shape, shifts);
    const View<Index> axes = queue.upload(merged, {std::ssize(merged) / 2, 2});
    return [=](Queue& on, const Block& block) {
      (*kernel)(on, {.items = {ceil_div(block.outputs[0].layout.size(), run)}}, as_line(block.inputs[0]),
                as_line(block.outputs[0]), axes.native(), static_cast<cl_int>(axes.extent(0)));
    };
  };
  std::vector<AxisUse> uses = same_axes(static_cast<int>(shape.size()));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shifts[axis] != 0) uses[axis] = {};
  }
  return on_parts({shape, uses, plan}, from_complex, to_complex);
}

}  // namespace clkit::stream
