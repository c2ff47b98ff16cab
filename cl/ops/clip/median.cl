// The median and the MAD, from the middle two of the values and of their distances.
#pragma once

#include "ops/clip/bounds.cl"

#if REAL_IS_DOUBLE
#define STD_PER_MAD 1.482602218505602
#else
#define STD_PER_MAD 1.482602218505602f
#endif

// Of an odd number, both are the same.
typedef struct {
  lane lower;
  lane upper;
} Middle;

INLINE lane midway(Middle middle) {
  return middle.lower == middle.upper ? middle.lower : 0.5f * middle.lower + 0.5f * middle.upper;
}

// Kept as the lower middle value and an offset, since their sum would be rounded.
typedef struct {
  Frame frame;
  lane offset;
} Median;

INLINE Median median_of(Middle values) {
  const lane_mask may_overflow = fabs(values.lower) > 1 || fabs(values.upper) > 1;
  const Frame frame = {values.lower, may_overflow ? (lane)0.25f : 1, may_overflow ? (lane)4 : 1};
  const Median median = {frame, 0.5f * deviation_in(frame, values.upper)};
  return median;
}

// Scaled by the median's frame.
INLINE lane from_median(Median median, lane value) {
  return deviation_in(median.frame, value) - median.offset;
}

// What a round keeps. It reads only the statistics that the rule names.
INLINE Bounds limits_by(Rule rule, Moments moments, Frame frame, Median median, Middle distances) {
  if (!rule.centres_on_median && !rule.spreads_by_mad) {
    return values_in(window_of_moments(moments, frame, rule), frame);
  }
  const lane spread =
      rule.spreads_by_mad ? STD_PER_MAD * midway(distances) * median.frame.unscale : std_of(moments, frame);
  if (rule.centres_on_median) frame = median.frame;
  const lane offset = rule.centres_on_median ? median.offset : moments.offset;
  return values_in(window_about(offset, spread * frame.scale, frame, rule), frame);
}
