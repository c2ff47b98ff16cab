#pragma once

#include <algorithm>
#include <mutex>

#include "clkit/runtime/context.hpp"

namespace clkit {

/// Counts the bytes of a context's arrays. Thread-safe.
class MemoryLedger {
 public:
  void add(Index bytes) {
    const std::scoped_lock lock{mutex_};
    use_.bytes += bytes;
    use_.peak_bytes = std::max(use_.peak_bytes, use_.bytes);
    use_.largest_buffer_bytes = std::max(use_.largest_buffer_bytes, bytes);
  }
  void remove(Index bytes) { add(-bytes); }

  [[nodiscard]] MemoryUse use() const {
    const std::scoped_lock lock{mutex_};
    return use_;
  }

 private:
  mutable std::mutex mutex_;
  MemoryUse use_;
};

}  // namespace clkit
