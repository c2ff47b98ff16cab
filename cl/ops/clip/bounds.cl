// The values that remain in a lane are always those of one interval, so nothing is stored for each value.
#pragma once

#include "ops/clip/moments.cl"

// Subtracting this fraction of a number's size gives the number just below it.
#if REAL_IS_DOUBLE
#define ONE_STEP 0x1.0000000000001p-53
#else
#define ONE_STEP 0x1.000002p-24f
#endif

// The options that need no compile of their own. clip_method.cpp has the host's copy.
typedef struct {
  real sigma_low;
  real sigma_high;
  real least_spread;
  int iterations;
  int centres_on_median;
  int spreads_by_mad;
  int combines_by_median;
  int reports_bounds;  // In place of the combined value and the standard deviation, for weigh.cl.
} Rule;

// Both ends belong to the interval. One called a window holds deviations in a frame, not values.
typedef struct {
  lane low;
  lane high;
} Bounds;

INLINE Bounds all_finite(void) {
  const Bounds bounds = {-LARGEST, LARGEST};
  return bounds;
}

INLINE lane_mask is_within(lane value, Bounds bounds) { return value <= bounds.high && value >= bounds.low; }

// An end of `limits` that is NaN changes nothing.
INLINE Bounds narrowed(Bounds bounds, Bounds limits, lane_mask where) {
  bounds.low = where && limits.low > bounds.low ? limits.low : bounds.low;
  bounds.high = where && limits.high < bounds.high ? limits.high : bounds.high;
  return bounds;
}

// Rounded down: the nearest number would let in values beyond the bound when the spread is only a few
// thousand steps of the type, as in 1e4 + N(0, 1).
INLINE lane sum_rounded_down(lane origin, lane reach) {
  const lane sum = origin + reach;
  return sum - origin > reach ? sum - fabs(sum) * ONE_STEP : sum;
}

INLINE Bounds values_in(Bounds window, Frame frame) {
  const lane origin = frame.centre * frame.scale;
  const Bounds bounds = {-sum_rounded_down(-origin, -window.low) * frame.unscale,
                         sum_rounded_down(origin, window.high) * frame.unscale};
  return bounds;
}

INLINE Bounds window_about(lane offset, lane spread, Frame frame, Rule rule) {
  const lane least = rule.least_spread * frame.scale;
  const lane unit = spread < least ? least : spread;
  const Bounds window = {offset - rule.sigma_low * unit, offset + rule.sigma_high * unit};
  return window;
}

// None of n values lies more than sqrt(n - 1) standard deviations from their mean. Saying so keeps a value
// that is exactly that far, whatever the rounding.
INLINE lane_mask can_clip(Moments moments, real sigma) { return sigma * sigma + 1 < moments.count; }

INLINE Bounds window_of_moments(Moments moments, Frame frame, Rule rule) {
  Bounds window = window_about(moments.offset, moments.spread, frame, rule);
  window.low = can_clip(moments, rule.sigma_low) ? window.low : -INFINITY;
  window.high = can_clip(moments, rule.sigma_high) ? window.high : INFINITY;
  return window;
}
