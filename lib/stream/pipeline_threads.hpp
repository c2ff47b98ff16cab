#pragma once

#include <functional>

#include "clkit/shape.hpp"

namespace clkit::stream {

/// The three stages of each block. Block n uses slot n % slots, from its first read to the end of its write.
struct Stages {
  Index blocks = 1;  ///< At most.
  Index slots = 1;
  Index pieces = 0;  ///< A block is read in this many, which `readers` threads share.
  Index readers = 1;
  /// Once the slot is free: in order, and one at a time. False if there are no more blocks.
  std::function<bool(Index block)> begin;
  std::function<void(Index block, Index piece)> read;
  std::function<void(Index block)> enqueue;  ///< On the caller's thread, in order.
  std::function<void(Index block)> write;    ///< On one thread, in order.
};

/// Stops at the first exception, and throws it once all threads have ended.
void run_overlapped(const Stages& stages);

}  // namespace clkit::stream
