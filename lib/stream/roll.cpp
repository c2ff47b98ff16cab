#include "stream/roll.hpp"

#include "clkit/runtime/kernel.hpp"
#include "stream/passes.hpp"

namespace clkit::stream {
namespace {

/// roll_axis of cl/stream/roll.cl.
struct KernelAxis {
  Index extent;
  Index stored_extent;
  Index shift;
  Index is_mirrored;
};

bool is_mirrored(const Roll& spec, int axis) { return std::ranges::count(spec.mirrored_axes, axis) > 0; }
bool stays(const Roll& spec, int axis) { return spec.shifts[axis] == 0 && !is_mirrored(spec, axis); }

/// The last axis first. Neighbours that stay as they are become one, which makes runs long.
std::vector<KernelAxis> kernel_axes(const Roll& spec, const Shape& input) {
  std::vector<KernelAxis> axes;
  for (int axis = static_cast<int>(input.size()) - 1; axis >= 0; --axis) {
    if (!axes.empty() && stays(spec, axis) && stays(spec, axis + 1)) {
      axes.back().extent = axes.back().stored_extent *= input[axis];
    } else {
      axes.push_back({stays(spec, axis) ? input[axis] : spec.shape[axis], input[axis], spec.shifts[axis],
                      is_mirrored(spec, axis)});
    }
  }
  return axes;
}

RawView as_line(const RawView& view) { return view.with(view.layout.reshaped({view.layout.size()})); }

}  // namespace

Operation roll(Roll spec, bool is_double) {
  static constexpr std::array functions{"", "real_part", "imaginary_part", "amplitude", "power", "phase"};
  const bool to_complex = spec.part == ComplexPart::both;
  const int rank = static_cast<int>(spec.shape.size());
  spec.shifts.resize(rank);
  const auto plan = [=](Queue& queue, const Shape& block_shape) -> BlockFunction {
    const Index run = queue.device().kind == DeviceKind::cpu ? 512 : 1;
    const int lanes = to_complex ? 1 : queue.device().lanes(is_double);
    Defines defines = lane_defines(queue.device(), is_double, lanes) +
                      Defines{{"FROM_COMPLEX", spec.from_complex}, {"RUN", run}};
    if (!to_complex) defines.emplace_back("PART", functions[static_cast<int>(spec.part)]);
    const auto kernel = std::make_shared<Kernel<RawView, RawView, cl_mem, cl_int>>(
        queue.context(), KernelSpec{embedded("stream/roll.cl"), "roll", defines, "rearrange"});
    const std::vector<KernelAxis> on_host = kernel_axes(spec, block_shape);
    const View<KernelAxis> axes = queue.upload(on_host, {std::ssize(on_host)});
    return [=](Queue& on, const Block& block) {
      (*kernel)(on, {.items = {ceil_div(block.outputs[0].layout.size(), run)}}, as_line(block.inputs[0]),
                as_line(block.outputs[0]), axes.native(), static_cast<cl_int>(axes.size()));
    };
  };
  std::vector<AxisUse> uses = same_axes(rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (!stays(spec, axis)) uses[axis] = {};
  }
  return on_parts({spec.shape, uses, plan}, spec.from_complex, to_complex);
}

}  // namespace clkit::stream
