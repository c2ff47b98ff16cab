#pragma once

#include <functional>
#include <string>
#include <vector>

#include "clkit/runtime/queue.hpp"

namespace clkit::measure {

/// Enqueues one run of a plan.
using Call = std::function<void(Queue&)>;

/// One typical use of a kernel family. Its results are about as large as its input's values.
struct Workload {
  std::string name;
  Shape (*shape)(Index side);  ///< Of the input, which like the output has at most 2 side^2 floats.
  double traffic;              ///< Floats read and written for each of the input's.
  /// `output` is flat, and holds data too, for operations in place.
  std::function<Call(Queue&, const View<float>& input, const View<float>& output)> plan;
  std::vector<std::string> tuned_by = {};  ///< Parameters, or families of them.
};

const std::vector<Workload>& workloads();

/// The first elements of a buffer, as a row-major array.
inline View<float> start_of(const View<float>& buffer, Shape shape) {
  return buffer.with(Layout::row_major(std::move(shape)));
}

}  // namespace clkit::measure
