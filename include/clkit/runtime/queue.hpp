#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clkit/runtime/array.hpp"
#include "clkit/runtime/profile.hpp"

namespace clkit {

class Profiler;

struct QueueOptions {
  bool profile = false;  ///< Keep totals for take_profile().
  bool trace = false;    ///< Also keep every span for take_trace().
};

/// An in-order queue, for one thread at a time. Uploads and downloads wait until they are done; all
/// else only enqueues. Host data is row-major.
class Queue {
 public:
  explicit Queue(const Context& context, const QueueOptions& options = {});
  /// The caller's queue, which must be in order and on this context and device. A profile needs it to have
  /// CL_QUEUE_PROFILING_ENABLE.
  static Queue adopt(const Context& context, cl_command_queue queue, const QueueOptions& options = {});
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  Queue(Queue&&) noexcept;
  Queue& operator=(Queue&&) noexcept;
  ~Queue();

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const Device& device() const { return context_.device(); }
  [[nodiscard]] cl_command_queue native() const { return handle_.get(); }

  template <class T>
  void upload(std::span<const std::type_identity_t<T>> host, const View<T>& to) {
    transfer(Direction::upload, to.raw(), const_cast<T*>(host.data()), host.size());
  }
  template <class T>
  [[nodiscard]] Array<T> upload(const std::vector<T>& host, Shape shape) {
    Array<T> array{context_, std::move(shape)};
    upload(host, array);
    return array;
  }

  template <class T>
  void download(const View<T>& from, std::span<std::remove_const_t<T>> host) {
    transfer(Direction::download, from.raw(), host.data(), host.size());
  }
  template <class T>
  [[nodiscard]] std::vector<std::remove_const_t<T>> download(const View<T>& from) {
    std::vector<std::remove_const_t<T>> host(from.size());
    download(from, host);
    return host;
  }

  /// Fills a contiguous view with no host copy of the whole: fill(Index first, std::span<T> block) is
  /// called for consecutive blocks.
  template <class T, class Fill>
  void upload_blocks(const View<T>& to, Fill&& fill) requires(!std::is_const_v<T>) {
    transfer_blocks(Direction::upload, to.raw(), [&](Index first, void* block, std::size_t count) {
      fill(first, std::span<T>{static_cast<T*>(block), count});
    });
  }
  /// The reverse: take(Index first, std::span<const T> block).
  template <class T, class Take>
  void download_blocks(const View<T>& from, Take&& take) {
    transfer_blocks(Direction::download, from.raw(), [&](Index first, void* block, std::size_t count) {
      take(first, std::span<const T>{static_cast<const T*>(block), count});
    });
  }

  /// The host memory that those two use for a view of `bytes`.
  [[nodiscard]] Index staging_bytes(Index bytes) const;

  /// Waits for all enqueued work; errors that the device deferred are thrown here.
  void finish();

  /// Holds back later work until `event` is complete. The host does not wait.
  void wait_for(cl_event event);
  /// An event that completes with the work enqueued so far, for other queues to wait for.
  [[nodiscard]] Handle<cl_event> mark();

  /// Prefixes the profile's labels with "name/" for as long as the result lives.
  [[nodiscard]] std::shared_ptr<void> label(std::string_view name);

  /// Wait, then return what was recorded since the last call: rows in order of first use.
  std::vector<ProfileRow> take_profile();
  std::vector<TraceSpan> take_trace();

  /// Runs one OpenCL enqueue call inside the profile. `enqueue` passes its argument on as the call's
  /// event pointer and returns the call's status.
  void record(std::string_view name, Index bytes, const std::function<cl_int(cl_event*)>& enqueue);
  /// The same for a library call that may enqueue several commands, timed between two markers.
  void record_between_markers(std::string_view name, Index bytes, const std::function<void()>& enqueue);

 private:
  Queue(const Context& context, cl_command_queue retained, const QueueOptions& options);

  enum class Direction { upload, download };
  void transfer(Direction direction, const RawView& view, void* host, std::size_t count);
  void transfer_blocks(Direction direction, const RawView& view,
                       const std::function<void(Index, void*, std::size_t)>& visit);

  Context context_;
  Handle<cl_command_queue> handle_;
  std::shared_ptr<Profiler> profiler_;  // Null unless profiling.
};

}  // namespace clkit
