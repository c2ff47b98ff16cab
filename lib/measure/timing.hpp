#pragma once

#include <algorithm>
#include <chrono>

#include "measure/workloads.hpp"

namespace clkit::measure {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Times calls back to back, with one wait a batch. It goes by the wall clock, because some runtimes make up
/// their timestamps.
class BatchTimer {
 public:
  /// Warms up, and finds how many calls make the wait negligible.
  BatchTimer(Queue& queue, Call call) : queue_(queue), call_(std::move(call)) {
    constexpr double shortest_batch = 0.01;
    seconds_a_call();  // Some runtimes compile now.
    while (seconds_a_call() * calls_ < shortest_batch && calls_ < 1 << 16) calls_ *= 2;
  }

  /// Runs one batch.
  double seconds_a_call() {
    const Stopwatch watch;
    for (int i = 0; i < calls_; ++i) call_(queue_);
    queue_.finish();
    return watch.seconds() / calls_;
  }

 private:
  Queue& queue_;
  Call call_;
  int calls_ = 1;
};

/// Interpolated linearly. There must be a value.
inline double quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const double step = values[std::min(below + 1, values.size() - 1)] - values[below];
  return values[below] + (place - static_cast<double>(below)) * step;
}

}  // namespace clkit::measure
