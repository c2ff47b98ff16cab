#pragma once

#include <chrono>
#include <string>

#include "clkit/shape.hpp"

namespace clkit::cli {

/// A line on the terminal with the share done, the rate and the time left. Short jobs never show it.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// Does nothing unless stderr is a terminal.
  void enable();
  /// From now on one bar spans all the files.
  void start_file(Index number, Index count);
  /// One pass over the data.
  void start(std::string label);
  /// The share of this pass that is done, and the bytes that it has read.
  void update(double share, Index bytes);
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  bool is_enabled_ = false;
  bool is_shown_ = false;
  std::string label_;
  Index file_ = 0;
  Index files_ = 1;
  double share_ = 0;
  Index earlier_bytes_ = 0;
  Index bytes_ = 0;
  Clock::time_point start_;
  Clock::time_point next_draw_;
};

}  // namespace clkit::cli
