#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "clkit/error.hpp"
#include "clkit/shape.hpp"

namespace clkit::stream {

/// Fills `values` with an array's elements from number `first` on, counted in row-major order. Ranges are
/// asked for in any order, some more than once.
template <class T>
using Source = std::function<void(Index first, std::span<T> values)>;

/// Takes a result's elements, each once, in any order. It must not change what the job's source gives.
template <class T>
using Sink = std::function<void(Index first, std::span<const T> values)>;

/// How a job was divided.
struct Usage {
  Index passes = 0;  ///< Over the data.
  Index blocks = 0;  ///< Of all passes.
  Index peak_bytes = 0;
  Index scratch_file_bytes = 0;
};

/// These refer to `array`, which must outlive them.
template <class T>
Source<T> from_memory(std::span<const T> array) {
  return [array](Index first, std::span<T> values) {
    if (first + values.size() > array.size()) throw Error("the input is shorter than its shape says");
    std::copy_n(array.begin() + first, values.size(), values.begin());
  };
}

template <class T>
Sink<T> to_memory(std::span<T> array) {
  return [array](Index first, std::span<const T> values) {
    if (first + values.size() > array.size()) throw Error("the output is too short for the result");
    std::copy(values.begin(), values.end(), array.begin() + first);
  };
}

}  // namespace clkit::stream
