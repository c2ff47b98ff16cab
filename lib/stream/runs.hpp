#pragma once

#include <functional>

#include "clkit/shape.hpp"

namespace clkit::stream {

/// How blocks are cut from an array. They may reach beyond it.
struct Extents {
  Shape shape;
  bool wraps = false;  ///< Otherwise what lies outside reads as zero and is not written.
};

/// Elements that are consecutive both in a block and in the array.
struct Run {
  static constexpr Index outside = -1;

  Index skipped;  ///< Elements of the runs before it.
  Index count;
  Index stored_at;
};

/// Cuts `count` elements of a block, from its element `first` on, into runs.
void for_each_run(Extents array, Shape corner, Shape block, Index first, Index count,
                  const std::function<void(const Run&)>& visit);

}  // namespace clkit::stream
