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

std::vector<std::string> operation_names();

/// Sets `job.enqueue` to the operation of that name, planned with the library's defaults.
void plan_operation(Job& job, const std::string& name, const Settings& settings);

/// Circular convolution with the operand, which has the input's shape. Output rows are 2 values longer.
void plan_vkfft_convolution(Job& job, const Settings& settings);

/// The forward complex transform over all axes.
void plan_vkfft_transform(Job& job, const Settings& settings);

}  // namespace clkit::bench
