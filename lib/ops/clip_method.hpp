#pragma once

#include <memory>
#include <span>
#include <vector>

#include "clkit/ops/sigma_clip.hpp"
#include "clkit/runtime/kernel.hpp"
#include "ops/clip_tuning.hpp"
#include "ops/slabs.hpp"

namespace clkit::clip {

/// A plan's checked options, with what follows from them.
struct Job {
  SigmaClipOptions options;  ///< The axis, if any, counts from the front.
  Shape input_shape;
  Shape output_shape;
  Lanes lanes;
  RawView dummies;       ///< Of shape (0,) and with no buffer if there are none.
  RawView scales = {};   ///< Repeated to the input's shape, and NaN where the weight is 0.
  RawView weights = {};  ///< One for each position along the axis, the largest near 1.

  [[nodiscard]] bool clips_by_rank() const {
    return options.iterations > 0 && (options.center == Average::median || options.spread == Spread::mad);
  }
  [[nodiscard]] bool needs_ranks() const { return clips_by_rank() || options.combine == Average::median; }
};

/// A call's arguments, by reference since calls can be as short as a few microseconds.
struct Block {
  const RawView& values;
  const RawView& mask;
  const RawView& scales;
};

struct Results {
  const RawView& combined;
  const RawView& std;
  const RawView& count;
};

/// One way of carrying out a job. With an axis there is exactly one block.
class Method {
 public:
  virtual ~Method() = default;
  virtual void run(Queue& queue, std::span<const Block> blocks, const Results& results) = 0;
};

/// Needs no ranks. One launch, in which each lane is read once if it fits the registers or the cache.
std::unique_ptr<Method> whole_lanes(const Context& context, const Job& job);

/// One launch, in which each lane is sorted in local memory.
std::unique_ptr<Method> sorted_lanes(const Context& context, const Job& job);

/// For lanes of any length. In each round many teams read parts of each lane, and one merges what they find.
std::unique_ptr<Method> split_lanes(const Context& context, const Job& job);

/// Given weights, the methods above only report each lane's bounds. This one reads the lanes once more.
std::unique_ptr<Method> weighted(const Context& context, const Job& job, std::unique_ptr<Method> find_bounds);

/// For each launch, the layout of each view.
using Slabs = std::vector<std::vector<Layout>>;

/// A kernel built on ops/clip/samples.cl.
class SampleKernel {
 public:
  struct Variant {
    Teams teams;
    Defines defines = {};
  };

  /// Is given ever lower limits on the group size until the device accepts its variant.
  using Choose = std::function<Variant(int group_limit)>;

  static constexpr std::size_t input_views = 3;  ///< Those of a Block.

  SampleKernel(const Context& context, const Job& job, const std::string& name, const Choose& choose);

  [[nodiscard]] const Teams& teams() const { return teams_; }

  /// `views` are those of a Block, whose last axis runs along the lanes, then the kernel's own views
  /// with one element a lane.
  [[nodiscard]] Slabs cut_into_slabs(RawViews views) const;

  /// Takes only the buffers from `views`, which may end before the slabs do. `push_rest` adds the remaining
  /// arguments.
  void operator()(Queue& queue, std::span<const RawView* const> views, const Slabs& slabs,
                  const std::function<void(RawKernel&)>& push_rest);

 private:
  RawView dummies_;
  int tile_width_;
  Teams teams_;
  RawKernel kernel_;
};

/// Pushes the Rule of ops/clip/bounds.cl.
void push_rule(RawKernel& kernel, const Job& job);

}  // namespace clkit::clip
