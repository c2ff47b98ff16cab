#include "clkit/runtime/layout.hpp"

#include <algorithm>

#include "runtime/fail.hpp"

namespace clkit {
namespace {

void erase_axis(Layout& layout, int axis) {
  layout.shape.erase(layout.shape.begin() + axis);
  layout.strides.erase(layout.strides.begin() + axis);
}

void insert_axis(Layout& layout, int axis, Index extent, Index stride) {
  layout.shape.insert(layout.shape.begin() + axis, extent);
  layout.strides.insert(layout.strides.begin() + axis, stride);
}

void merge_leading_axes(std::vector<Layout>& layouts, int kept) {
  for (int axis = layouts[0].rank() - kept - 1; axis >= 0; --axis) {
    const bool is_single = layouts[0].shape[axis] == 1;
    const bool continues_next = axis + 1 < layouts[0].rank() - kept &&
                                std::all_of(layouts.begin(), layouts.end(), [&](const Layout& l) {
                                  return l.strides[axis] == l.strides[axis + 1] * l.shape[axis + 1];
                                });
    if (!is_single && !continues_next) continue;
    for (Layout& layout : layouts) {
      if (!is_single) layout.shape[axis + 1] *= layout.shape[axis];
      erase_axis(layout, axis);
    }
  }
}

}  // namespace

int normalize_axis(int axis, int rank) {
  if (axis < -rank || axis >= rank) fail("axis {} is out of range for an array of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Layout Layout::row_major(Shape shape) {
  std::vector<Index> strides(shape.size());
  Index stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    if (shape[axis] < 0 || __builtin_mul_overflow(stride, shape[axis], &stride)) {
      fail("{} is not a possible shape", to_string(shape));
    }
  }
  return {std::move(shape), std::move(strides), 0};
}

Index Layout::extent(int axis) const { return shape[normalize_axis(axis, rank())]; }
Index Layout::stride(int axis) const { return strides[normalize_axis(axis, rank())]; }

bool Layout::is_contiguous() const {
  Index expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

Index Layout::lowest() const {
  Index position = offset;
  for (int axis = 0; axis < rank(); ++axis) position += std::min<Index>(0, (shape[axis] - 1) * strides[axis]);
  return position;
}

Index Layout::highest() const {
  Index position = offset;
  for (int axis = 0; axis < rank(); ++axis) position += std::max<Index>(0, (shape[axis] - 1) * strides[axis]);
  return position;
}

Layout Layout::at(int axis, Index index) const {
  Layout result = sliced(axis, index, 1);
  erase_axis(result, normalize_axis(axis, rank()));
  return result;
}

Layout Layout::sliced(int axis, Index first, Index count, Index step) const {
  axis = normalize_axis(axis, rank());
  const Index last = first + (count - 1) * step;
  if (count < 0 || (count > 0 && (std::min(first, last) < 0 || std::max(first, last) >= shape[axis]))) {
    fail("elements {} to {} are outside axis {} of shape {}", first, last, axis, to_string(shape));
  }
  Layout result = *this;
  result.offset += first * strides[axis];
  result.shape[axis] = count;
  result.strides[axis] *= step;
  return result;
}

Layout Layout::moved(int axis, int destination) const {
  axis = normalize_axis(axis, rank());
  Layout result = *this;
  erase_axis(result, axis);
  insert_axis(result, normalize_axis(destination, rank()), shape[axis], strides[axis]);
  return result;
}

Layout Layout::broadcast(const Shape& to) const {
  Layout result = *this;
  while (result.shape.size() < to.size()) insert_axis(result, 0, 1, 0);
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    if (result.shape[axis] != 1) continue;
    result.shape[axis] = to[axis];
    result.strides[axis] = 0;
  }
  if (result.shape != to) fail("shape {} cannot be broadcast to {}", to_string(shape), to_string(to));
  return result;
}

Layout Layout::reshaped(Shape to) const {
  Layout result = row_major(std::move(to));
  if (result.size() != size()) fail("shape {} cannot become {}", to_string(shape), to_string(result.shape));
  if (!is_contiguous()) fail("only a contiguous view can be reshaped");
  result.offset = offset;
  return result;
}

void for_each_slab(const std::vector<Layout>& layouts, int kept, int rank,
                   const std::function<void(const std::vector<Layout>&)>& visit) {
  std::vector<Layout> merged = layouts;
  merge_leading_axes(merged, kept);
  if (merged[0].rank() <= rank) {
    for (Layout& layout : merged) {
      while (layout.rank() < rank) insert_axis(layout, 0, 1, 0);
    }
    visit(merged);
    return;
  }
  std::vector<Layout> part(merged.size());
  for (Index index = 0; index < merged[0].shape[0]; ++index) {
    for (std::size_t i = 0; i < merged.size(); ++i) part[i] = merged[i].at(0, index);
    for_each_slab(part, kept, rank, visit);
  }
}

}  // namespace clkit
