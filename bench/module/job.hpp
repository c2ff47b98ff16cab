#pragma once

#include <complex>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <span>
#include <vector>

#include "clkit/runtime/queue.hpp"

namespace clkit::bench {

/// One planned operation with its data on the device.
struct Job {
  Queue queue;
  /// Copies of the same data, used in turn so that none stays in the device's cache.
  std::vector<View<float>> inputs = {};
  std::size_t calls = 0;
  /// An operation that works in place points this at the first input.
  View<float> output = {};
  std::function<void(const View<float>& input)> enqueue = {};
  std::vector<ProfileRow> profile = {};  ///< Of the calls between the last two waits.

  [[nodiscard]] const Shape& shape() const { return inputs.front().shape(); }
};

/// Complex data crosses from Python as floats with a last axis of length 2.
inline View<std::complex<float>> as_complex(const View<float>& pairs) {
  const Shape shape(pairs.shape().begin(), pairs.shape().end() - 1);
  return View<std::complex<float>>{
      {pairs.raw().buffer, Layout::row_major(shape), sizeof(std::complex<float>)}};
}

/// What an operation needs beside its input.
struct Settings {
  nlohmann::json values;
  std::span<const float> operand;  ///< A second array on the host, such as a convolution's kernel.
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
  job.enqueue = [&job, plan](const View<float>& input) { (*plan)(job.queue, input, job.output); };
}

}  // namespace clkit::bench
