#pragma once

#include "clkit/runtime/kernel.hpp"
#include "ops/slabs.hpp"

namespace clkit {

/// A kernel built on ops/sweep.cl, which visits each element of its views once.
class SweepKernel {
 public:
  static constexpr int rank = 4;

  /// `spec` gains the defines for the lane type and the sweep. `gpu_steps` is STEPS on a GPU.
  SweepKernel(const Context& context, Index element_bytes, KernelSpec spec, int gpu_steps);

  /// The views have rank 4 and one shape. `bytes` is the traffic for each element of that shape.
  template <class... Scalars>
  void operator()(Queue& queue, const RawViews& views, Index bytes, const Scalars&... scalars) {
    for (const RawView& view : views) kernel_.push(view);
    (kernel_.push(scalars), ...);
    kernel_.launch(queue, launch_over(views[0].layout, bytes));
  }

 private:
  [[nodiscard]] Launch launch_over(const Layout& layout, Index bytes) const;

  bool has_vectors_;
  Index elements_per_item_;
  RawKernel kernel_;
};

}  // namespace clkit
