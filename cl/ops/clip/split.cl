// What the kernels of a round hand each other when a lane is split among many teams.
#pragma once

#include "ops/clip/median.cl"
#include "ops/clip/samples.cl"

// The values that remain in one part.
typedef struct {
  real count;
  real mean;
  real mean_remainder;  // What rounding took from `mean`.
  real std;
} Part;

// A lane between two launches. The first four are unset in round 0.
typedef struct {
  real low;
  real high;
  real centre;
  real is_finished;
  real middles[2][2];  // Of the values, then of their distances from the median. See digits.cl.
} Progress;

// The lanes of a tile of parts.
typedef struct {
  global const Progress* first;
  long stride;
  int slots;
} TileProgress;

#define PROGRESS_OF(tile) \
  { TILE_START(progress, tile), LANE_STRIDE(progress), tile.slots }
#define LOAD_PROGRESS(lanes, field) \
  load_slots(&lanes.first->field, lanes.stride*(long)(sizeof(Progress) / sizeof(real)), 0, lanes.slots)

INLINE Bounds bounds_in_round(TileProgress lanes, int round) {
  if (round == 0) return all_finite();
  const Bounds bounds = {LOAD_PROGRESS(lanes, low), LOAD_PROGRESS(lanes, high)};
  return bounds;
}

INLINE bool takes_part_in_round(TileProgress lanes, int round) {
  return round == 0 || ANY_LANE(slots_below(lanes.slots) && LOAD_PROGRESS(lanes, is_finished) == 0);
}
