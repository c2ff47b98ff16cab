#pragma once

#include "clkit/runtime/source.hpp"

namespace clkit {

/// How runtime/team.cl splits a work-group. Both sizes are powers of two, and a team has at most 512.
struct Teams {
  int size = 1;
  int per_group = 1;
  bool interleave = false;

  [[nodiscard]] int group_size() const { return size * per_group; }

  /// All that the kernel needs but GROUP_SIZE.
  [[nodiscard]] Defines defines(const Device& device) const {
    const bool fills_warps = device.warp_size > 0 && group_size() % device.warp_size == 0;
    return {{"TEAM_SIZE", size},
            {"TEAMS_INTERLEAVE", interleave ? 1 : 0},
            {"WARP_SIZE", fills_warps ? device.warp_size : 1}};
  }
};

}  // namespace clkit
