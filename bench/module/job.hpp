#pragma once

#include <complex>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <span>
#include <vector>

#include "clkit/runtime/queue.hpp"

namespace clkit::bench {

using Real = CLKIT_BENCH_REAL;

/// One planned operation with its data on the device.
struct Job {
  Queue queue;
  /// Copies of the same data, used in turn so that none stays in the device's cache.
  std::vector<View<Real>> inputs = {};
  std::size_t calls = 0;
  /// An operation that works in place points this at the first input.
  View<Real> output = {};
  std::function<void(const View<Real>& input)> enqueue = {};
  std::vector<ProfileRow> profile = {};  ///< Of the calls between the last two waits.

  [[nodiscard]] const Shape& shape() const { return inputs.front().shape(); }
  /// By the driver. The two have one shape, and so one layout.
  void copy_to_output(const View<Real>& input);
};

/// Complex data crosses from Python as reals with a last axis of length 2.
inline View<std::complex<Real>> as_complex(const View<Real>& pairs) {
  Layout layout = pairs.layout().at(-1, 0);
  layout.offset /= 2;
  for (Index& stride : layout.strides) stride /= 2;
  return View<std::complex<Real>>{{pairs.raw().buffer, layout, sizeof(std::complex<Real>)}};
}

/// What an operation needs beside its input.
struct Settings {
  nlohmann::json values;
  std::span<const Real> operand;  ///< A second array on the host, such as a convolution's kernel.
  Shape operand_shape;
};

/// Sets `job.enqueue` to an operation, planned with the library's defaults.
using Planner = void (*)(Job& job, const Settings& settings);

/// Each file of operations defines one, which offers them to Python by name.
struct Operations {
  Operations(std::initializer_list<std::pair<const char*, Planner>> planners);
};

/// For a plan that is called as plan(queue, input, output).
template <class Plan, class... Arguments>
void plan_out_of_place(Job& job, const Arguments&... arguments) {
  auto plan = std::make_shared<Plan>(job.queue, job.shape(), arguments...);
  job.enqueue = [&job, plan](const View<Real>& input) { (*plan)(job.queue, input, job.output); };
}

}  // namespace clkit::bench
