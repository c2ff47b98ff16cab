#pragma once

#include <utility>
#include <vector>

#include "clkit/runtime/queue.hpp"

namespace clkit::test {

/// The position in the buffer of each element, in row-major order.
inline std::vector<Index> positions(const Layout& layout) {
  std::vector<Index> all{layout.offset};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    std::vector<Index> deeper;
    deeper.reserve(all.size() * layout.shape[axis]);
    for (const Index start : all) {
      for (Index i = 0; i < layout.shape[axis]; ++i) deeper.push_back(start + i * layout.strides[axis]);
    }
    all = std::move(deeper);
  }
  return all;
}

enum class Spacing {
  dense,
  padded,    ///< Gaps after every row and plane.
  shuffled,  ///< Column-major, the first axis reversed and every other element skipped.
};

/// A view inside a larger buffer, whose other elements must stay as they are.
template <class T>
class Scattered {
 public:
  static constexpr T filler = 77;

  Scattered(Queue& queue, const Shape& shape, Spacing spacing, const std::vector<T>& values = {}) {
    const Layout layout = spaced(shape, spacing);
    std::vector<T> buffer(layout.highest() + 3, filler);
    positions_ = positions(layout);
    for (std::size_t i = 0; i < values.size(); ++i) buffer[positions_[i]] = values[i];
    buffer_ = queue.upload(buffer, {std::ssize(buffer)});
    view = buffer_.with(layout);
  }

  /// The view's elements; none if anything around them has changed.
  std::vector<T> read(Queue& queue) const {
    std::vector<T> buffer = queue.download(buffer_);
    std::vector<T> values;
    for (const Index position : positions_) values.push_back(std::exchange(buffer[position], filler));
    return buffer == std::vector<T>(buffer.size(), filler) ? values : std::vector<T>{};
  }

  View<T> view;

 private:
  static Layout spaced(const Shape& shape, Spacing spacing) {
    Layout layout = Layout::row_major(shape);
    if (spacing == Spacing::dense || shape.empty()) return layout;
    const bool is_shuffled = spacing == Spacing::shuffled;
    Index stride = is_shuffled ? 2 : 1;
    for (int i = 0; i < layout.rank(); ++i) {
      const int axis = is_shuffled ? i : layout.rank() - 1 - i;
      layout.strides[axis] = stride;
      stride = stride * shape[axis] + 3;
    }
    layout.offset = 1;
    return is_shuffled ? layout.sliced(0, shape[0] - 1, shape[0], -1) : layout;
  }

  Array<T> buffer_;
  std::vector<Index> positions_;
};

}  // namespace clkit::test
