#pragma once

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

  [[nodiscard]] const Shape& shape() const { return inputs.front().shape(); }
};

/// What an operation needs beside its input.
struct Settings {
  nlohmann::json values;
  std::span<const float> operand;  ///< A second array on the host, such as a convolution's kernel.
  Shape operand_shape;
};

/// Sets `job.enqueue` to the operation of that name, planned with the library's defaults.
void plan_operation(Job& job, const std::string& name, const Settings& settings);

/// Circular convolution with the operand, which has the input's shape. Output rows are 2 values longer.
void plan_vkfft_convolution(Job& job, const Settings& settings);

}  // namespace clkit::bench
