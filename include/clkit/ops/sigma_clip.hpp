#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "clkit/runtime/queue.hpp"

namespace clkit {

struct SigmaClipOptions {
  /// The axis to reduce; a lane is a run of values along it. Unset: the whole array is one lane.
  std::optional<int> axis = {};
  /// How many standard deviations below and above the mean a value may lie. Infinity keeps that side.
  double sigma_low = 3;
  double sigma_high = 3;
  int iterations = 5;  ///< The most rounds of clipping. 0 gives the plain statistics of the valid values.
  /// Values to leave out, like NaN and infinities. Compared exactly, once rounded to the array's type.
  std::vector<double> dummies = {};
  bool masked = false;  ///< Whether every input comes with a mask.
};

template <class T>
struct SigmaClipInput {
  View<const T> values;
  /// Non-zero leaves a value out. It has the shape of `values`, which View::broadcast can give it.
  View<const std::uint8_t> mask = {};
};

/// Of the values that remain in each lane; NaN, NaN and 0 if none does. Any of them may be left out.
template <class T>
struct SigmaClipOutput {
  View<T> mean = {};
  View<T> std = {};  ///< With divisor `count`.
  View<std::int64_t> count = {};
};

/// Repeatedly drops the values too far from their lane's mean, for good. T is float or double.
template <class T>
class SigmaClip {
 public:
  SigmaClip(Queue& queue, const Shape& input_shape, const SigmaClipOptions& options = {});
  SigmaClip(SigmaClip&&) noexcept;
  SigmaClip& operator=(SigmaClip&&) noexcept;
  ~SigmaClip();

  /// The input's shape without the axis, or () if there is no axis.
  [[nodiscard]] const Shape& output_shape() const;

  void operator()(Queue& queue, const SigmaClipInput<T>& input, const SigmaClipOutput<T>& output);

  /// For a plan without an axis: the array in blocks of any shapes whose sizes add up to its own, since
  /// it may be larger than the device's largest buffer.
  void over_blocks(Queue& queue, const std::vector<SigmaClipInput<T>>& blocks,
                   const SigmaClipOutput<T>& output);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
