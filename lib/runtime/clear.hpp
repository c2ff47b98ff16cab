#pragma once

#include "clkit/runtime/queue.hpp"

namespace clkit {

/// Zeroes a contiguous view of whole 32-bit words. `label` is its row in the profile.
inline void clear(Queue& queue, const RawView& view, std::string_view label = "clear") {
  if (queue.context().is_dry_run()) return;
  queue.record(label, view.bytes(), [&](cl_event* event) {
    const cl_uint zero = 0;
    return clEnqueueFillBuffer(queue.native(), view.buffer.get(), &zero, sizeof zero,
                               view.layout.offset * view.element_bytes, view.bytes(), 0, nullptr, event);
  });
}

}  // namespace clkit
