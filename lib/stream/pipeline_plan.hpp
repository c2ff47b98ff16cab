#pragma once

#include <deque>

#include "runtime/staging.hpp"
#include "stream/pipeline_blocks.hpp"
#include "stream/pipeline_convert.hpp"

namespace clkit::stream {

/// The staging blocks that one block uses on its way, in the order of BlockPlan::staging_bytes().
using Slot = std::deque<StagingBlock>;

/// Where a block's arrays lie, and what each stage does with them. It refers to its arguments.
class BlockPlan {
 public:
  BlockPlan(Queue& queue, const Port& input, std::span<const Operation> operations, const Port& output,
            const Blocks& blocks, bool is_double);

  [[nodiscard]] const std::vector<Index>& staging_bytes() const { return staging_bytes_; }
  [[nodiscard]] Index piece_count() const { return std::ssize(pieces_); }

  void read(Index block, Index piece, const Slot& slot) const;
  void enqueue(Queue& queue, Index block, Slot& slot);
  void write(Index block, const Slot& slot) const;

 private:
  static constexpr int none = -1;

  /// A block of one array as kernels see it. Operations in place share one.
  struct Value {
    RawView view;  // without a buffer if it lies in a staging block
    int staging = none;
  };

  /// Joins a port to a value.
  struct Link {
    const Port* port;
    std::size_t level;
    std::size_t value;
    int staging = none;
  };

  struct Piece {
    std::size_t link;
    Index first;
    Index count;
  };

  struct Step {
    BlockFunction run;
    std::vector<std::size_t> inputs;
    std::vector<std::optional<std::size_t>> outputs;
  };

  std::size_t add_value(Shape shape, Index element_bytes);
  int add_staging(const Link& link);
  void place_values(const Context& context);
  void cut_pieces();
  [[nodiscard]] RawView view_of(std::size_t value, const Slot& slot) const;
  [[nodiscard]] Box window_of(const Link& link, Index block) const;
  [[nodiscard]] Index moved_bytes(const std::vector<Link>& links, int staging) const;
  void for_each_core_run(const Link& link, Index block,
                         const std::function<void(Index, Index, Index)>& visit) const;
  void load(Queue& queue, const Link& link, Index block, const Slot& slot);
  void store(Queue& queue, const Link& link, Index block, const Slot& slot);

  const Blocks& blocks_;
  Converter converter_;
  std::vector<Value> values_;
  std::vector<Link> inputs_;
  std::vector<Link> outputs_;
  std::vector<Step> steps_;
  std::vector<Index> staging_bytes_;
  std::vector<Piece> pieces_;
};

/// What a pipeline needs for the block plan that `make` gives, beside `held_bytes` on the device, with
/// `slots` blocks on their way at once.
struct BlockNeed {
  BlockNeed(const Queue& queue, const std::function<BlockPlan(Queue&)>& make, Index slots, Index held_bytes);

  std::vector<Index> staging_bytes;
  Need need;
};

}  // namespace clkit::stream
