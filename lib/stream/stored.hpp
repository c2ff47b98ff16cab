#pragma once

#include "clkit/runtime/queue.hpp"
#include "clkit/stream/elements.hpp"

namespace clkit::stream {

/// How blocks are cut from an array. They may reach beyond it.
struct Extents {
  Shape shape;
  Shape roll = {};     ///< Index i is stored at (i + roll) mod extent. Empty: none.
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

/// An array off the device, to read blocks from or write them to.
template <class T>
struct Stored {
  Extents extents;
  Source<T> read = {};
  Sink<T> write = {};

  void upload(Queue& queue, const Shape& corner, const View<T>& block) const {
    queue.upload_blocks(block, [&](Index first, std::span<T> values) {
      for_each_run(extents, corner, block.shape(), first, std::ssize(values), [&](const Run& run) {
        const std::span<T> part = values.subspan(run.skipped, run.count);
        run.stored_at == Run::outside ? std::fill(part.begin(), part.end(), T{}) : read(run.stored_at, part);
      });
    });
  }

  void download(Queue& queue, const Shape& corner, const View<T>& block) const {
    queue.download_blocks(block, [&](Index first, std::span<const T> values) {
      for_each_run(extents, corner, block.shape(), first, std::ssize(values), [&](const Run& run) {
        if (run.stored_at != Run::outside) write(run.stored_at, values.subspan(run.skipped, run.count));
      });
    });
  }

  /// The part of a block that lies within the array.
  [[nodiscard]] View<T> inside(const Shape& corner, View<T> block) const {
    for (int axis = 0; axis < block.rank(); ++axis) {
      block = block.sliced(axis, 0, std::min(block.extent(axis), extents.shape[axis] - corner[axis]));
    }
    return block;
  }
};

}  // namespace clkit::stream
