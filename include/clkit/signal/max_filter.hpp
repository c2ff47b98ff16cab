#pragma once

#include <functional>
#include <memory>

#include "clkit/runtime/queue.hpp"
#include "clkit/signal/footprint.hpp"

namespace clkit {

/// How an axis `a b c d` goes on beyond its ends, by the names of scipy.ndimage.
enum class Extension {
  reflect,   ///< c b a | a b c d
  mirror,    ///< d c b | a b c d
  nearest,   ///< a a a | a b c d
  wrap,      ///< b c d | a b c d
  constant,  ///< k k k | a b c d
};

struct MaxFilterOptions {
  Extension edges = Extension::reflect;
  double outside = 0;  ///< The k of Extension::constant.
  /// Moves the window towards low indices: one number for all the footprint's axes, or one for each.
  std::vector<Index> origin = {};
};

/// For each axis of the footprint, the index in it that lies on the output sample. Throws unless the
/// footprint and the origin suit an input of this shape.
Shape footprint_centre(const Shape& input_shape, const Footprint& footprint, const MaxFilterOptions& options);

/// scipy.ndimage.maximum_filter on the last axes, except that NaN is skipped. T is float or double. The time
/// grows with the logarithm of a box's or a diamond's size, and with the rows of any other footprint.
template <class T>
class MaxFilter {
 public:
  MaxFilter(Queue& queue, const Shape& shape, const Footprint& footprint,
            const MaxFilterOptions& options = {});
  MaxFilter(MaxFilter&&) noexcept;
  MaxFilter& operator=(MaxFilter&&) noexcept;
  ~MaxFilter();

  /// `input` and `output` must not overlap.
  void operator()(Queue& queue, const View<const T>& input, const View<T>& output);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

struct Peak {
  Index index;  ///< In row-major order.
  double value;

  bool operator==(const Peak&) const = default;
};

/// Takes peaks a batch at a time, in the order of their indices.
using PeakSink = std::function<void(std::span<const Peak>)>;

/// Finds the samples that equal their MaxFilter result and exceed a threshold.
template <class T>
class PeakFinder {
 public:
  /// `usual_size` only sets how much is listed at a time: arrays may have any shape.
  PeakFinder(Queue& queue, Index usual_size);
  PeakFinder(PeakFinder&&) noexcept;
  PeakFinder& operator=(PeakFinder&&) noexcept;
  ~PeakFinder();

  /// Waits for the device.
  void operator()(Queue& queue, const View<const T>& image, const View<const T>& maxima, T threshold,
                  const PeakSink& take);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
