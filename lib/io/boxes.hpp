#pragma once

#include <algorithm>

#include "clkit/shape.hpp"

namespace clkit::io {

/// A rectangular part of an array.
struct Box {
  Shape corner;
  Shape extent;
};

/// Cuts a run of elements in C order into the fewest boxes, and calls `use(box, elements_before_it)` on each.
template <class Use>
void for_each_box(const Shape& shape, Index first, Index count, Use use) {
  for (Index done = 0; done < count;) {
    Box box{Shape(shape.size()), Shape(shape.size())};
    Index position = first + done;
    Index size = 1;
    bool inner_axes_whole = true;
    for (auto axis = shape.size(); axis-- > 0; position /= shape[axis]) {
      box.corner[axis] = position % shape[axis];
      box.extent[axis] =
          inner_axes_whole ? std::min(shape[axis] - box.corner[axis], (count - done) / size) : 1;
      inner_axes_whole = inner_axes_whole && box.extent[axis] == shape[axis];
      size *= box.extent[axis];
    }
    use(box, done);
    done += size;
  }
}

}  // namespace clkit::io
