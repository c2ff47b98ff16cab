#include "stream/runs.hpp"

#include <algorithm>

namespace clkit::stream {

void for_each_run(Extents array, Shape corner, Shape block, Index first, Index count,
                  const std::function<void(const Run&)>& visit) {
  // Whole trailing axes join the axis before them, which makes runs long.
  while (block.size() > 1 && block.back() == array.shape.back() && corner.back() == 0) {
    const Index whole = block.back();
    for (Shape* values : {&array.shape, &corner, &block}) {
      values->pop_back();
      values->back() *= whole;
    }
  }

  const int last = static_cast<int>(block.size()) - 1;
  for (Run run{0, 0, 0}; (run.skipped += run.count) < count;) {
    Index rest = first + run.skipped;
    run.count = std::min(count - run.skipped, block[last] - rest % block[last]);
    run.stored_at = 0;
    bool is_inside = true;
    Index stride = 1;
    for (int axis = last; axis >= 0; rest /= block[axis], stride *= array.shape[axis], --axis) {
      const Index extent = array.shape[axis];
      Index index = corner[axis] + rest % block[axis];
      if (array.wraps) index = (index % extent + extent) % extent;
      is_inside = is_inside && index >= 0 && index < extent;
      run.stored_at += index * stride;
      if (axis == last && index < extent) {
        run.count = std::min(run.count, index < 0 ? -index : extent - index);
      }
    }
    if (!is_inside) run.stored_at = Run::outside;
    visit(run);
  }
}

}  // namespace clkit::stream
