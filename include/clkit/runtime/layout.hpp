#pragma once

#include <functional>
#include <vector>

#include "clkit/shape.hpp"

namespace clkit {

/// Where an array's elements lie in a buffer. Strides and the offset count elements; a stride may be
/// zero or negative. A negative `axis` counts from the end, and a bad axis or range throws.
struct Layout {
  Shape shape;
  std::vector<Index> strides;
  Index offset = 0;

  static Layout row_major(Shape shape);

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] Index size() const { return element_count(shape); }
  [[nodiscard]] Index extent(int axis) const;
  [[nodiscard]] Index stride(int axis) const;
  [[nodiscard]] bool is_contiguous() const;

  /// The lowest and highest position in the buffer of any element.
  [[nodiscard]] Index lowest() const;
  [[nodiscard]] Index highest() const;

  /// Drops `axis`, keeping its element `index`.
  [[nodiscard]] Layout at(int axis, Index index) const;
  /// Elements first, first + step, ... of `axis`, `count` in all.
  [[nodiscard]] Layout sliced(int axis, Index first, Index count, Index step = 1) const;
  /// As numpy.moveaxis.
  [[nodiscard]] Layout moved(int axis, int destination) const;
  /// As numpy.broadcast_to.
  [[nodiscard]] Layout broadcast(const Shape& to) const;
  /// Needs a contiguous layout of the same size.
  [[nodiscard]] Layout reshaped(Shape to) const;

  bool operator==(const Layout&) const = default;
};

/// `axis` as 0 ... rank - 1.
int normalize_axis(int axis, int rank);

/// Cuts arrays of any rank into slabs of rank `rank` for a kernel. The last `kept` axes of each layout
/// stay as they are. The leading ones, whose extents all layouts share, are merged where every layout
/// allows, padded with length 1, and looped over if too many are left.
void for_each_slab(const std::vector<Layout>& layouts, int kept, int rank,
                   const std::function<void(const std::vector<Layout>&)>& visit);

}  // namespace clkit
