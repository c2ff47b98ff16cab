#pragma once

#include "clkit/runtime/array.hpp"

namespace clkit {

/// A set of lines that a pass reads or writes. Both layouts have one shape: the axes that number the
/// lines, then the samples. Neighbours along the last of those line axes share a work-group.
struct Lines {
  Handle<cl_mem> buffer;
  Layout memory;
  /// Where each sample lies on the axis being transformed. Those outside 0 ... extent - 1 read as zero
  /// and are not written, so `memory` may point past the buffer there.
  Layout position;
  Index extent = 0;
  Index period = 0;      ///< If not 0, a read outside tries again this far inside.
  Index keep_first = 0;  ///< Earlier samples are not written.

  /// The whole lines of `view` along `axis`.
  static Lines along(const RawView& view, int axis);

  [[nodiscard]] Index samples() const { return memory.shape.back(); }

  /// Replaces the samples by several axes, of which each step moves `hops` samples; `first` is added.
  [[nodiscard]] Lines regrouped(const Shape& extents, const std::vector<Index>& hops, Index first = 0) const;
  [[nodiscard]] Lines resized(Index samples, Index first = 0) const {
    return regrouped({samples}, {1}, first);
  }
  [[nodiscard]] Lines moved(int axis, int destination) const;
  [[nodiscard]] Lines sliced(int axis, Index first, Index count, Index step = 1) const;
};

}  // namespace clkit
