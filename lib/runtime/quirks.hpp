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

/// What precedes every program.
inline std::string preamble(const Device& device) {
  if (device.platform != "rusticl") return "";
  // Where Mesa may contract, it also reorders sums and assumes NaN away.
  std::string text = "#pragma OPENCL FP_CONTRACT OFF\n";
  // A work-item that leaves a loop before its neighbours loses what it computed in its last turn.
  if (device.name.starts_with("llvmpipe")) text += "#define TEAMS_LEAVE_TOGETHER 1\n";
  return text;
}

}  // namespace clkit::quirks
