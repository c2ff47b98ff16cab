#pragma once

#include "clkit/runtime/device.hpp"

// Every decision that depends on who wrote the driver.
namespace clkit::quirks {

/// NVIDIA reports CL_KERNEL_WORK_GROUP_SIZE as 256 even for a kernel compiled for, and running with, more.
inline bool understates_group_limit(const Device& device) { return device.platform == "NVIDIA CUDA"; }

/// NVIDIA has no sub-groups, but compiles inline PTX.
inline int ptx_warp_size(const Device& device) { return device.platform == "NVIDIA CUDA" ? 32 : 0; }

/// PoCL generates a kernel's machine code at its first launch, and a binary fetched earlier lacks it.
inline bool compiles_at_first_launch(const Device& device) {
  return device.platform == "Portable Computing Language";
}

}  // namespace clkit::quirks
