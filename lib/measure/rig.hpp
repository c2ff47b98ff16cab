#pragma once

#include <optional>

#include "clkit/runtime/kernel.hpp"
#include "measure/workloads.hpp"

namespace clkit::measure {

/// The side asked for, or the default, halved until a rig and any workload's plans fit the device.
Index fitting_side(const Device& device, std::optional<Index> side);

/// An open device with the data that workloads run on. A failure can spoil a context, so after one the rig
/// is replaced.
class Rig {
 public:
  Rig(const Device& device, Index side);

  [[nodiscard]] Queue& queue() { return queue_; }
  [[nodiscard]] const View<float>& input() const { return input_; }
  [[nodiscard]] const View<float>& output() const { return output_; }

  /// On the rig's own tuning, or on another. `side` is at most the rig's.
  Call plan(const Workload& workload, Index side, const std::optional<Tuning>& tuning = {});

  /// Copies the first floats of the input, a multiple of 4, with a plain kernel.
  void copy(Index count);

  /// Whether two calls leave the whole output the same, but for rounding.
  bool agree(const Call& candidate, const Call& reference);

 private:
  void fill(const View<float>& values, cl_uint seed);

  Queue queue_;
  Array<float> input_;
  Array<float> output_;
  Array<float> expected_;
  Kernel<cl_mem, cl_long, cl_uint> make_noise_;
  Kernel<cl_mem, cl_mem, cl_long> copy_;
  Kernel<cl_mem, cl_mem, cl_long, float, cl_mem> flag_differences_;
};

}  // namespace clkit::measure
