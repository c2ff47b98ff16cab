#include "stream/pipeline_blocks.hpp"

#include "runtime/fail.hpp"

namespace clkit::stream {

std::vector<AxisUse> same_axes(int rank, int whole) {
  std::vector<AxisUse> axes(rank);
  for (int axis = 0; axis < rank - whole; ++axis) axes[axis].input_axis = axis;
  return axes;
}

Index smallest_block(const Shape& input, std::span<const Operation> operations) {
  Blocks blocks{input, operations};
  while (blocks.halve(1)) continue;
  return blocks.size();
}

Blocks::Blocks(const Shape& input, std::span<const Operation> operations) : shapes_{input} {
  require_not_empty("pipeline: the input", input);
  for (int axis = 0; axis < std::ssize(input); ++axis) cuts_.push_back({{axis}, input[axis], input[axis]});
  for (const Operation& operation : operations) {
    const Shape& shape = operation.output_shape;
    require_not_empty("pipeline: an output", shape);
    if (operation.axes.size() != shape.size() || (operation.in_place && shape != shapes_.back())) {
      fail("pipeline: an operation from shape {} to {} describes itself wrongly", to_string(shapes_.back()),
           to_string(shape));
    }
    std::vector<Cut> kept;
    for (Cut& cut : cuts_) {
      const auto use = std::ranges::find(operation.axes, cut.axes.back(), &AxisUse::input_axis);
      if (use == operation.axes.end()) continue;
      cut.axes.push_back(static_cast<int>(use - operation.axes.begin()));
      if (shape[cut.axes.back()] != cut.extent) fail("pipeline: an axis that is cut must keep its extent");
      cut.halo += use->halo;
      cut.prefers_whole = cut.prefers_whole || use->prefers_whole;
      kept.push_back(cut);
    }
    cuts_ = std::move(kept);
    shapes_.push_back(shape);
  }
}

Index Blocks::count() const {
  Index count = 1;
  for (const Cut& cut : cuts_) count *= cut.count();
  return count;
}

Box Blocks::part(std::size_t level, Index block, bool with_halo) const {
  Box box{Shape(shapes_[level].size()), shapes_[level]};
  for (auto cut = cuts_.rbegin(); cut != cuts_.rend(); block /= cut->count(), ++cut) {
    const int axis = cut->axes[level];
    const Index start = block % cut->count() * cut->core;
    box.corner[axis] =
        with_halo ? std::clamp<Index>(start - cut->halo, 0, cut->extent - cut->window()) : start;
    box.extent[axis] = with_halo ? cut->window() : std::min(cut->core, cut->extent - start);
  }
  return box;
}

Box Blocks::core(std::size_t level, Index block) const { return part(level, block, false); }
Box Blocks::window(std::size_t level, Index block) const { return part(level, block, true); }

Index Blocks::size() const {
  Index size = 0;
  for (std::size_t level = 0; level < shapes_.size(); ++level)
    size = std::max(size, element_count(window(level, 0).extent));
  return size;
}

Index Blocks::run_length() const {
  const Shape extent = window(0, 0).extent;
  Index length = 1;
  for (auto axis = extent.size(); axis-- > 0;) {
    length *= extent[axis];
    if (extent[axis] < shapes_[0][axis]) break;
  }
  return length;
}

bool Blocks::halve(Index least_run) {
  for (Cut& cut : cuts_) {
    if (cut.core == 1 || cut.prefers_whole || cut.half() < 8 * cut.halo) continue;
    const Index before = std::exchange(cut.core, cut.half());
    if (run_length() >= least_run) return true;
    cut.core = before;
    return false;
  }
  return false;
}

bool Blocks::halve_at_any_cost() {
  const auto room = [](const Cut& cut) {
    return cut.core == 1 || cut.half() < cut.halo ? 0
           : cut.halo == 0                        ? std::numeric_limits<Index>::max()
                                                  : cut.core / cut.halo;
  };
  const auto best = std::ranges::max_element(cuts_, {}, room);
  if (best == cuts_.end() || room(*best) == 0) return false;
  best->core = best->half();
  return true;
}

}  // namespace clkit::stream
