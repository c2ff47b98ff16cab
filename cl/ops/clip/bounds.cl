// The values that remain in a lane are always those of one interval, so nothing is stored for each value.
#pragma once

#include "ops/clip/moments.cl"

// Subtracting this fraction of a number's size gives the number just below it.
#if REAL_IS_DOUBLE
#define ONE_STEP 0x1.0000000000001p-53
#else
#define ONE_STEP 0x1.000002p-24f
#endif

// Both ends belong to the interval.
typedef struct {
  lane low;
  lane high;
} Bounds;

INLINE Bounds all_finite_values(void) {
  const Bounds bounds = {-LARGEST, LARGEST};
  return bounds;
}

// Rounded down: the nearest number would let in values beyond the bound when the spread is only a few
// thousand steps of the type, as in 1e4 + N(0, 1).
INLINE lane sum_rounded_down(lane origin, lane reach) {
  const lane sum = origin + reach;
  return sum - origin > reach ? sum - fabs(sum) * ONE_STEP : sum;
}

// None of n values lies more than sqrt(n - 1) standard deviations from their mean. Saying so keeps a value
// that is exactly that far, whatever the rounding.
INLINE lane_mask can_clip(Moments moments, real sigma) {
  return sigma * sigma < moments.count - 1 && moments.spread > 0;
}

INLINE Bounds narrowed(Bounds bounds, Moments moments, Frame frame, real sigma_low, real sigma_high) {
  const lane low =
      -sum_rounded_down(-moments.origin, sigma_low * moments.spread - moments.offset) * frame.unscale;
  const lane high =
      sum_rounded_down(moments.origin, sigma_high * moments.spread + moments.offset) * frame.unscale;
  bounds.low = can_clip(moments, sigma_low) && low > bounds.low ? low : bounds.low;
  bounds.high = can_clip(moments, sigma_high) && high < bounds.high ? high : bounds.high;
  return bounds;
}

INLINE lane_mask same_bounds(Bounds a, Bounds b) { return a.low == b.low && a.high == b.high; }
