#include "fft/lines.hpp"

namespace clkit {

Lines Lines::along(const RawView& view, int axis) {
  Lines lines{.buffer = view.buffer, .memory = view.layout.moved(axis, -1), .position = {}};
  lines.position = {lines.memory.shape, std::vector<Index>(lines.memory.rank()), 0};
  lines.position.strides.back() = 1;
  lines.extent = lines.samples();
  return lines;
}

Lines Lines::regrouped(const Shape& extents, const std::vector<Index>& hops, Index first) const {
  Lines result = *this;
  for (Layout* layout : {&result.memory, &result.position}) {
    const Index stride = layout->strides.back();
    layout->offset += first * stride;
    layout->shape.pop_back();
    layout->strides.pop_back();
    layout->shape.insert(layout->shape.end(), extents.begin(), extents.end());
    for (const Index hop : hops) layout->strides.push_back(hop * stride);
  }
  return result;
}

Lines Lines::moved(int axis, int destination) const {
  return {buffer,    memory.moved(axis, destination), position.moved(axis, destination), extent, period,
          keep_first};
}

Lines Lines::sliced(int axis, Index first, Index count, Index step) const {
  return {buffer,
          memory.sliced(axis, first, count, step),
          position.sliced(axis, first, count, step),
          extent,
          period,
          keep_first};
}

}  // namespace clkit
