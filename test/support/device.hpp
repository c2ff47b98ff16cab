#pragma once

#include <algorithm>
#include <vector>

#include "clkit/runtime/queue.hpp"
#include "support/catch.hpp"

namespace clkit::test {

/// The device under test (see CLKIT_DEVICE), as it describes itself.
inline Device native_device() { return select_device(); }

/// The same device limited to what every GPU offers. On a CPU this runs the kernels in their GPU shape.
inline Device modest_gpu() {
  Device device = select_device();
  device.kind = DeviceKind::gpu;
  device.vector_bytes = 0;
  device.warp_size = 0;
  device.has_fp64 = false;
  device.max_group_size = std::min(device.max_group_size, 256);
  device.local_memory_bytes = 32 << 10;
  return device;
}

inline std::vector<Device> both_shapes() { return {native_device(), modest_gpu()}; }

inline bool skips_double(const Queue& queue) {
  if (!queue.device().has_fp64) WARN("skipped: the device has no double precision");
  return !queue.device().has_fp64;
}

}  // namespace clkit::test
