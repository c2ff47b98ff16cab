// Sums within one work-item.
#pragma once

#include "runtime/lanes.cl"

// Kahan's summation, for sums of any length. `total` and `excess` are variables of `type` that start as 0.
// `excess` is what rounding has added to the total.
#define ADD_COMPENSATED(type, total, excess, term)      \
  do {                                                  \
    const type corrected_term = (term) - (excess);      \
    const type next_total = (total) + corrected_term;   \
    (excess) = (next_total - (total)) - corrected_term; \
    (total) = next_total;                               \
  } while (0)

INLINE void add_compensated(lane* total, lane* excess, lane term) {
  ADD_COMPENSATED(lane, *total, *excess, term);
}

INLINE real sum_of_slots(lane value) {
  const lane_values values = {value};
  real sum = 0;
  UNROLLED (i, LANES) sum += values.each[i];
  return sum;
}
