#pragma once

#include <span>

#include "clkit/runtime/queue.hpp"

namespace clkit {

/// A queue for each direction, on which copies run beside the kernels of the main one.
struct CopyQueues {
  CopyQueues() = default;
  /// None on a CPU, which copies nothing.
  explicit CopyQueues(const Queue& queue);

  Handle<cl_command_queue> upload;
  Handle<cl_command_queue> download;
};

/// Memory that the host and the device take turns with, starting with the host: a pinned block and its twin
/// on the device, or on a CPU a single block.
class StagingBlock {
 public:
  StagingBlock(Queue& queue, CopyQueues copies, Index bytes);
  StagingBlock(const StagingBlock&) = delete;
  StagingBlock& operator=(const StagingBlock&) = delete;
  ~StagingBlock();

  /// What a block takes besides its device buffer.
  static Index pinned_bytes(const Device& device, Index bytes);

  [[nodiscard]] const RawView& on_device() const { return device_; }
  /// Valid after wait(), until to_device().
  [[nodiscard]] std::byte* on_host() const { return host_; }

  /// Later work on the queue may use the block, and sees the host's first `bytes`.
  void to_device(Queue& queue, Index bytes);
  /// The reverse, once the work enqueued so far is done.
  void to_host(Queue& queue, Index bytes);
  /// Until the host has its turn. Any thread may call it.
  void wait() const;

 private:
  void map(Queue& queue, cl_mem buffer);

  CopyQueues copies_;
  Handle<cl_command_queue> queue_;
  RawView device_;
  Handle<cl_mem> pinned_;
  std::byte* host_ = nullptr;
  Handle<cl_event> returned_;
};

/// Enqueues a copy of `count` elements between contiguous views, counted from the start of each.
void copy_elements(Queue& queue, const RawView& from, Index from_first, const RawView& to, Index to_first,
                   Index count);

}  // namespace clkit
