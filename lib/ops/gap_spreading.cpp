#include "ops/gap_spreading.hpp"

#include <algorithm>

namespace clkit {

GapSpreading::GapSpreading(Queue& queue, const FilterSpec& spec, const Shape& input_shape) {
  const Device& device = queue.device();
  Shape shape = input_shape;
  for (int axis = -1; axis >= -spec.rank(); --axis) {
    const FilterAxis& window = spec.axes.end()[axis];
    const bool is_last = axis == -spec.rank();
    shape.end()[axis] = window.output;
    // A CPU walks a cache line of neighbouring lines at once.
    const Defines defines = lane_defines(device, spec.is_double, 1) +
                            Defines{{"PARTS", spec.is_complex ? 2 : 1},
                                    {"READS_INPUT", axis == -1},
                                    {"WRITES_OUTPUT", is_last},
                                    {"RUN", device.vector_bytes > 0 && axis != -1 ? 64 : 1}};
    steps_.push_back(
        {window,
         axis,
         {queue.context(), {embedded("ops/spread_gaps.cl"), "spread_gaps", defines, "if NaN/spread"}},
         is_last ? RawView{} : RawView::allocate(queue.context(), shape, 1)});
  }
}

void GapSpreading::operator()(Queue& queue, const RawView& input, const RawView& output, const Gate& gate) {
  const Device& device = queue.device();
  const bool is_cpu = device.vector_bytes > 0;
  const RawView* from = &input;
  for (Step& step : steps_) {
    const RawView* to = step.marks.buffer ? &step.marks : &output;
    const Index window = step.window.highest + 1;
    const Index segment = std::max<Index>(is_cpu ? 8 * window : window, is_cpu ? 512 : 32);
    const Launch launch{.items = {Index{device.compute_units} * (is_cpu ? 16 : 1024)},
                        .group = Range{is_cpu ? 1 : step.kernel.group_size()},
                        .bytes = 0};
    for_each_slab({from->layout.moved(step.axis, -1), to->layout.moved(step.axis, -1)}, 1, 3,
                  [&](const std::vector<Layout>& slabs) {
                    step.kernel(queue, launch, {from->buffer, slabs[0]}, {to->buffer, slabs[1]},
                                step.window.start, window, step.window.is_periodic ? 1 : 0, segment,
                                gate.flag, gate.call_number);
                  });
    from = to;
  }
}

}  // namespace clkit
