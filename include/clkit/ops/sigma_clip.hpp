#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "clkit/runtime/queue.hpp"

namespace clkit {

/// The median of an even number of values is the mean of the middle two.
enum class Average { mean, median };

/// `mad` is 1.4826 times the median distance from the median, which equals `std` for normal noise.
enum class Spread { std, mad };

struct SigmaClipOptions {
  /// The axis to reduce; a lane is a run of values along it. Unset: the whole array is one lane.
  std::optional<int> axis = {};
  /// How many spreads below and above the centre a value may lie. Infinity keeps that side.
  double sigma_low = 3;
  double sigma_high = 3;
  int iterations = 5;  ///< The most rounds of clipping. 0 gives the plain statistics of the valid values.
  Average center = Average::mean;
  Spread spread = Spread::std;
  /// Clipping takes a smaller spread to be this, in the units of the scaled values. Integers tie so often
  /// that they need one count here. The results are not floored.
  double least_spread = 0;
  Average combine = Average::mean;  ///< What becomes of the values that remain.
  /// Values to leave out, like NaN and infinities. Compared exactly, once rounded to the array's type.
  std::vector<double> dummies = {};
  bool masked = false;  ///< Whether every input comes with a mask.
  /// None, or a factor for each position along the axis, such as each frame of a stack. Values are
  /// multiplied by it after the dummies are found and before all else.
  std::vector<double> scales = {};
  /// None, or a weight for each position along the axis. They weight the results, which needs `combine` to
  /// be the mean, and not the clipping. Weight 0 leaves a value out.
  std::vector<double> weights = {};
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
  View<T> combined = {};  ///< Their mean or median.
  View<T> std = {};       ///< About their mean, with `count` or the sum of their weights as divisor.
  View<std::int64_t> count = {};
};

/// Repeatedly drops the values too far from their lane's centre, for good. T is float or double.
/// The plain median of an array is {.iterations = 0, .combine = Average::median}.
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
