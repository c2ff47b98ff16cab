// What measure_parts.cl and merge_parts.cl hand each other when a lane is split among many teams.
#pragma once

#include "runtime/lanes.cl"

// The values that remain in one part.
typedef struct {
  real count;
  real mean;
  real mean_remainder;  // What rounding took from `mean`.
  real std;
} Part;

// A lane between two rounds.
typedef struct {
  real low;
  real high;
  real centre;
  real is_finished;
} Progress;
