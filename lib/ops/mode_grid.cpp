#include "ops/mode_grid.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/fail.hpp"

namespace clkit {
namespace {

/// mode_grid of cl/ops/box/modes.cl.
struct KernelGrid {
  std::array<cl_long, 3> length{1, 1, 1};
  std::array<cl_long, 3> corner{};
  std::array<cl_long, 3> first_square{};
};

}  // namespace

ModeGrid::ModeGrid(Queue& queue, const PeriodicBox& box) : shape_(box.shape), lowest_(INFINITY) {
  box.validate();
  Index entries = 0;
  for (int axis = 0; axis < box.rank(); ++axis) {
    lowest_ = std::min(lowest_, box.fundamental(axis));
    const Index past_last_bin = shape_[axis] / 2 + 1;
    highest_ = std::hypot(highest_, box.fundamental(axis) * static_cast<double>(past_last_bin));
    first_square_[3 - box.rank() + axis] = entries;
    entries += shape_[axis] / 2 + 1;
  }
  unit_ = std::ldexp(1., std::ilogb(lowest_ * highest_) / 2);

  squares_ = {queue.context(), {entries}};
  const auto scope = queue.label("wavenumbers");
  for (int axis = 0; axis < box.rank(); ++axis) {
    const double step = box.fundamental(axis) / unit_;
    const View<cl_ulong> table =
        squares_.sliced(0, first_square_[3 - box.rank() + axis], shape_[axis] / 2 + 1);
    queue.upload_blocks(table, [&](Index bin, std::span<cl_ulong> squares) {
      for (cl_ulong& square : squares) {
        const double k = step * static_cast<double>(bin++);
        square = std::bit_cast<cl_ulong>(k * k);
      }
    });
  }
}

cl_ulong ModeGrid::square_bits(double k, double factor) const {
  const double scaled = std::clamp(k, lowest_ / 2, 2 * highest_) / unit_;
  return std::bit_cast<cl_ulong>(scaled * scaled * factor);
}

cl_ulong ModeGrid::lowest_square_from(double k) const { return square_bits(k, 1 - tie_tolerance); }
cl_ulong ModeGrid::highest_square_to(double k) const { return square_bits(k, 1 + tie_tolerance); }

Index ModeGrid::distinct_rows(const Shape& block) const {
  Index rows = 1;
  for (std::size_t axis = 0; axis + 1 < block.size(); ++axis) {
    rows *= block[axis] == shape_[axis] ? block[axis] / 2 + 1 : block[axis];
  }
  return rows;
}

void ModeGrid::push(RawKernel& kernel, std::string_view what, const RawView& block, Shape corner) const {
  if (!block.buffer) fail("{} is missing", what);
  if (corner.empty()) corner.resize(shape_.size());
  Shape half = shape_;
  half.back() = half.back() / 2 + 1;
  const Shape& extents = block.layout.shape;
  bool is_inside = extents.size() == half.size() && corner.size() == half.size();
  for (std::size_t axis = 0; is_inside && axis < half.size(); ++axis) {
    is_inside = corner[axis] >= 0 && corner[axis] + extents[axis] <= half[axis];
  }
  if (!is_inside) {
    fail("{}, of shape {} at {}, is no part of the half spectrum, {}", what, to_string(extents),
         to_string(corner), to_string(half));
  }
  KernelGrid grid{.first_square = first_square_};
  std::copy_backward(shape_.begin(), shape_.end(), grid.length.end());
  std::copy_backward(corner.begin(), corner.end(), grid.corner.end());
  kernel.push(grid);
  kernel.push(squares_.native());
  kernel.push(block);
}

}  // namespace clkit
