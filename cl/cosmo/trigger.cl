// A cell's reach is 0 until it triggers. Then it ionises the cells whose squared distance is below its reach:
// 1 for the cell alone, or the squared radius of its largest ball, in cells and rounded up.
#pragma once

#include "runtime/lanes.cl"

// A single cell that cannot have a larger reach is simply overwritten.
#define NEEDS_OLD_REACH(may_be_larger) (LANES > 1 || (may_be_larger))

INLINE lane marked(lane reach, lane_mask triggers, real own_reach) {
  return triggers && reach < own_reach ? (lane)own_reach : reach;
}
