#pragma once

#include <memory>

#include "clkit/io/writer.hpp"
#include "clkit/stream/budget.hpp"
#include "clkit/stream/elements.hpp"

namespace clkit::stream {

/// An array that a pipeline reads or writes: as the bytes of its row-major elements, or on the device.
struct Port {
  Shape shape;
  io::StoredType type;
  /// An input has `read`, an output `write`. Positions count bytes. Both are called from other threads.
  Source<std::byte> read = {};
  Sink<std::byte> write = {};
  io::Access access = io::Access::any_order;
  /// If set, it is used in place of those two. It is contiguous, and an input may be overwritten.
  RawView on_device = {};
  /// An input that kernels take as it is, such as a mask, and not in the working precision.
  bool keeps_type = false;

  [[nodiscard]] Index bytes() const { return element_count(shape) * type.bytes; }
  /// The elements from number `first` on, as an array of their own.
  [[nodiscard]] Port part(Index first, Shape part_shape) const;
};

/// Whether an input may have this type. Others must be converted on the host.
bool converts_on_device(const io::StoredType& type, const Device& device);

/// A rectangular part of an array.
struct Box {
  Shape corner;
  Shape extent;
};

/// What an operation works on at one time. The views are contiguous, and every block has the same shapes, so
/// the last along an axis may overlap the one before it.
struct Block {
  Shape corner;  ///< Of the first input.
  Box fresh;     ///< The part of the first input that belongs to this block alone.
  std::vector<RawView> inputs;
  std::vector<RawView> outputs;

  template <class T>
  [[nodiscard]] View<T> input(std::size_t number = 0) const {
    return number < inputs.size() ? View<T>{inputs[number]} : View<T>{};
  }
  template <class T>
  [[nodiscard]] View<T> output(std::size_t number = 0) const {
    return number < outputs.size() ? View<T>{outputs[number]} : View<T>{};
  }
  /// The part `fresh` of a view that has the first input's shape.
  template <class T>
  [[nodiscard]] View<T> fresh_part(View<T> view) const {
    for (int axis = 0; axis < view.rank(); ++axis)
      view = view.sliced(axis, fresh.corner[axis] - corner[axis], fresh.extent[axis]);
    return view;
  }
};

/// How one axis of an operation's output can be cut.
struct AxisUse {
  /// The input's axis, of the same extent, that is cut with it. Without one it stays whole, as do the input's
  /// axes that no output axis names.
  std::optional<int> input_axis = {};
  Index halo = 0;              ///< How far to either side an output depends on the input.
  bool prefers_whole = false;  ///< Cut it only to keep to the budget.
};

/// For an output with the axes of its input, of which the last `whole` cannot be cut.
std::vector<AxisUse> same_axes(int rank, int whole = 0);

using BlockFunction = std::function<void(Queue&, const Block&)>;
/// Plans for blocks whose first input has this shape, as if each were a whole array. It is also called on dry
/// runs, and must allocate all that the blocks will need.
using Planner = std::function<BlockFunction(Queue&, const Shape&)>;

/// Device work that can be done a block at a time.
struct Operation {
  Shape output_shape;
  std::vector<AxisUse> axes;
  Planner plan;
  bool in_place = false;                ///< The first output is the first input.
  std::vector<Port> more_inputs = {};   ///< With the shape of the first input, or of its last axes.
  std::vector<Port> more_outputs = {};  ///< With the shape of the first output, or empty to leave one out.
};

/// The smallest block does not fit. Nothing has been read or written.
class OverBudget : public Error {
 public:
  using Error::Error;
};

struct PipelineOptions {
  bool is_double = false;  ///< The working precision, which the first output has in either byte order.
  Budget budget = {};      ///< Arrays that exist on the context count against it.
  /// Called on the caller's thread with the share done and the bytes read.
  std::function<void(double, Index)> on_progress = {};

  // Pipelines on several devices can share a job, once Pipeline::count_blocks() gives them all one number.
  Index least_blocks = 1;
  /// Given that number, returns a block that is this pipeline's to do, or any larger number to end the run.
  /// It is called from other threads, one at a time. Unset: all blocks are done.
  std::function<Index(Index)> take_block = {};
};

/// Runs operations over an array of any size. Reading, upload, kernels, download and writing overlap, in a
/// ring of pinned blocks that the next run reuses if it can.
class Pipeline {
 public:
  explicit Pipeline(Queue& queue);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  /// Each block goes through all the operations. An output with nowhere to go is dropped.
  Usage run(const Port& input, std::span<const Operation> operations, const Port& output,
            const PipelineOptions& options = {});
  /// How many blocks run() would cut. Equal counts mean equal blocks, on any device.
  [[nodiscard]] Index count_blocks(const Port& input, std::span<const Operation> operations,
                                   const Port& output, const PipelineOptions& options) const;
  /// Frees the ring.
  void release();

 private:
  [[nodiscard]] Index held_bytes() const;

  struct Ring;
  Queue& queue_;
  std::unique_ptr<Ring> ring_;
};

/// The elements of the largest array in the smallest block that these operations prefer.
Index smallest_block(const Shape& input, std::span<const Operation> operations);

/// Room for an array between two pipelines, to be written and then read: on the device if it takes a quarter
/// of the budget at most, else in a scratch file. `read` and `write` work either way.
Port make_store(Queue& queue, const Shape& shape, const io::StoredType& type, const Budget& budget);

}  // namespace clkit::stream
