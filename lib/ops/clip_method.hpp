#pragma once

#include <memory>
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
  RawView dummies;  ///< Of shape (0,) and with no buffer if there are none.
};

struct Block {
  RawView values;
  RawView mask;
};

struct Results {
  RawView mean;
  RawView std;
  RawView count;
};

/// One way of carrying out a job. With an axis there is exactly one block.
class Method {
 public:
  virtual ~Method() = default;
  virtual void run(Queue& queue, const std::vector<Block>& blocks, const Results& results) = 0;
};

/// One launch, in which each lane is read once if it fits the registers or the cache.
std::unique_ptr<Method> whole_lanes(const Context& context, const Job& job);

/// Two launches a round: many teams measure parts of each lane, and one merges them.
std::unique_ptr<Method> split_lanes(const Context& context, const Job& job);

/// A kernel built on ops/clip/samples.cl.
class SampleKernel {
 public:
  struct Variant {
    Teams teams;
    Defines defines = {};
  };

  /// `choose` is given ever lower limits on the group size until the device accepts its variant.
  SampleKernel(const Context& context, const Job& job, const std::string& name,
               const std::function<Variant(int group_limit)>& choose);

  [[nodiscard]] const Teams& teams() const { return teams_; }

  /// `views` are the values and the mask, whose last axis runs along the lanes, then the kernel's own
  /// views with one element a lane. `push_scalars` adds the remaining arguments.
  void operator()(Queue& queue, RawViews views, const std::function<void(RawKernel&)>& push_scalars);

 private:
  RawView dummies_;
  int tile_width_;
  Teams teams_;
  RawKernel kernel_;
};

/// Pushes the two sigmas in the job's precision.
void push_sigmas(RawKernel& kernel, const Job& job);

}  // namespace clkit::clip
