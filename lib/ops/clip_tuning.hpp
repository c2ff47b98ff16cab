#pragma once

#include "clkit/runtime/device.hpp"
#include "runtime/team.hpp"

// How sigma clipping is laid on a device. These choices change its speed and its last digits only.
namespace clkit::clip {

constexpr int batch = 8;  ///< BATCH of ops/clip/samples.cl.

/// The kernels count in floats, so one team never takes more values than this.
constexpr Index longest_part = Index{1} << 24;

/// The lanes of a row-major array.
struct Lanes {
  Index count = 1;
  Index length = 1;
  Index side_by_side = 1;  ///< How many are adjacent in memory; 1 if each is a row.
  Index element_bytes = 4;
};

Lanes lanes_along(const Shape& shape, int axis, Index element_bytes);

/// LANES of the kernels: how many lanes a team takes at once.
int tile_width(const Device& device, const Lanes& lanes);

struct Holding {
  Teams teams;
  int batches = 1;  ///< What each member holds between passes.
  bool in_registers = true;

  [[nodiscard]] Index length() const { return Index{teams.size} * batches * batch; }
};

/// For clipping each lane with one team, in groups of at most `group_limit` work-items.
Holding choose_holding(const Device& device, const Lanes& lanes, int group_limit);

/// Whether lanes are too long, or too few, for one team each.
bool should_split(const Device& device, const Lanes& lanes);

struct Sorting {
  Teams teams;
  int run = batch;     ///< How many values a member sorts in registers.
  Index capacity = 0;  ///< The longest lane that the kernel has room for.
};

/// For sorting each lane with one team. The capacity is below their length if they do not fit.
Sorting choose_sorting(const Device& device, const Lanes& lanes, int group_limit);

/// For reading each lane with one team that holds nothing.
Teams choose_weighing_teams(const Device& device, const Lanes& lanes, int group_limit);

/// For tallying the digits in the parts of split lanes.
Teams choose_counting_teams(const Device& device, const Lanes& lanes, int group_limit);

/// For measuring the parts of split lanes.
Teams choose_part_teams(const Device& device, const Lanes& lanes, int group_limit);

/// Lanes are cut into `runs` stretches, whose values are dealt in turn to `ways` parts each.
struct Cut {
  Index runs = 1;
  Index ways = 1;
};
Cut choose_cut(const Device& device, const Lanes& lanes, const Teams& teams, bool needs_ranks);

}  // namespace clkit::clip
