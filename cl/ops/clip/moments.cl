// Mean and standard deviation from one pass over the values, without a wider type.
//
// The pass sums deviations and their squares in a frame: about a centre, and times a power of two. That is
// accurate if the centre is near the mean and the squares stay in range. The sums themselves show whether
// it was, and if not they give a better frame in which to repeat the pass.
#pragma once

#include "runtime/sums.cl"
#include "runtime/team.cl"

// The scale is 1 / SCALE_STEP, 1 or SCALE_STEP, which between them cover every finite value.
#if REAL_IS_DOUBLE
#define LARGEST DBL_MAX
#define SCALE_STEP 0x1p600
#define LEAST_MEAN_SQUARE 0x1p-700
#define WIDEST_UNSCALED 0x1p350
#else
#define LARGEST FLT_MAX
#define SCALE_STEP 0x1p88f
#define LEAST_MEAN_SQUARE 0x1p-96f
#define WIDEST_UNSCALED 0x1p44f
#endif

// A few attempts always reach a good frame, unless the device flushes tiny numbers to zero.
#define MOST_ATTEMPTS 12

typedef struct {
  lane centre;
  lane scale;
  lane unscale;
} Frame;

// A Triple of sums holds the count in x, the deviations in y and their squares in z.
typedef struct {
  lane count;
  lane origin;  // The frame's centre. This and what follows are scaled.
  lane offset;  // From the origin to the mean.
  lane spread;
  lane_mask overflowed;
  lane_mask underflowed;
} Moments;

// Kahan's summation, for sums of any length.
typedef struct {
  Triple total;
  lane y_excess;
  lane z_excess;
} LongSum;

INLINE Triple no_sums(void) {
  const Triple sums = {0, 0, 0};
  return sums;
}

INLINE void add_to_long_sum(LongSum* sum, Triple terms) {
  sum->total.x += terms.x;
  add_compensated(&sum->total.y, &sum->y_excess, terms.y);
  add_compensated(&sum->total.z, &sum->z_excess, terms.z);
}

INLINE Frame frame_about(lane centre) {
  const Frame frame = {centre, 1, 1};
  return frame;
}

// A frame that is in range at once, for values known to lie from `lowest` to `highest`.
INLINE Frame frame_spanning(lane lowest, lane centre, lane highest) {
  const lane_mask is_wide = highest - lowest > WIDEST_UNSCALED;
  const lane_mask is_narrow = highest - lowest < 1 / WIDEST_UNSCALED && fabs(centre) < 1;
  const lane up = SCALE_STEP;
  const lane down = 1 / SCALE_STEP;
  const Frame frame = {centre, is_wide ? down : is_narrow ? up : 1, is_wide ? up : is_narrow ? down : 1};
  return frame;
}

INLINE lane deviation_in(Frame frame, lane value) {
  const lane origin = frame.centre * frame.scale;
  return value * frame.scale - origin;
}

INLINE Triple add_deviation(Triple sums, lane deviation, lane_mask remains) {
#if LANES == 1  // A GPU skips an operation for free, whereas a vector has to zero its operands.
  if (remains) {
    sums.x += 1;
    sums.y += deviation;
    sums.z = fma(deviation, deviation, sums.z);
  }
#else
  const lane kept = remains ? deviation : 0;
  sums.x += remains ? (lane)1 : 0;
  sums.y += kept;
  sums.z += kept * kept;
#endif
  return sums;
}

// OpenCL's division may be 2.5 ulp off; one step of refinement takes that away.
INLINE lane quotient(lane dividend, lane divisor, lane reciprocal) {
  const lane rough = dividend * reciprocal;
  return rough + (dividend - rough * divisor) * reciprocal;
}

INLINE Moments moments_of(Triple sums, Frame frame) {
  const lane reciprocal = 1 / sums.x;
  const lane mean_square = quotient(sums.z, sums.x, reciprocal);
  Moments moments;
  moments.count = sums.x;
  moments.origin = frame.centre * frame.scale;
  moments.offset = quotient(sums.y, sums.x, reciprocal);
  const lane variance = mean_square - moments.offset * moments.offset;
  moments.spread = sqrt(variance < 0 ? 0 : variance);
  moments.overflowed = !(sums.z < LARGEST / 4);
  // Values differ from a larger origin by nothing or by enough to be squared.
  moments.underflowed =
      (mean_square < LEAST_MEAN_SQUARE) & (fabs(moments.origin) < 0x1p-16f) & (frame.scale < SCALE_STEP);
  return moments;
}

// Rounding may lift the mean of the largest numbers out of range.
INLINE lane mean_of(Moments moments, Frame frame) {
  const lane mean = (moments.origin + moments.offset) * frame.unscale;
  return mean > LARGEST ? LARGEST : mean < -LARGEST ? -LARGEST : mean;
}

INLINE lane std_of(Moments moments, Frame frame) { return moments.spread * frame.unscale; }

// Unlike && and ||, the bitwise operators leave a GPU no branches to take.
INLINE lane_mask is_in_range(Moments moments) { return !(moments.overflowed | moments.underflowed); }

// The next three are true for a lane with no values, whose moments are NaN.
INLINE lane_mask is_centred(Moments moments, real within_spreads) {
  return !(fabs(moments.offset) > within_spreads * moments.spread);
}

// Good to about 1e-6 at worst, which is enough to place the bounds.
INLINE lane_mask is_usable(Moments moments) { return is_in_range(moments) & is_centred(moments, 2.75f); }

// Good to a few ulp. A mean that is small beside the spread keeps its digits only when taken about zero.
INLINE lane_mask is_precise(Moments moments) {
  const lane_mask needs_zero = 2 * fabs(moments.origin + moments.offset) < moments.spread;
  return is_in_range(moments) & is_centred(moments, 1.125f) & !(needs_zero & (moments.origin != 0));
}

// Zero in place of a mean that is within the spread of it, or is only the origin's rounding error.
INLINE lane best_centre(Moments moments, Frame frame) {
  const lane mean = moments.origin + moments.offset;
  return fabs(mean) > moments.spread && fabs(mean) > 0x1p-10f * fabs(moments.origin) ? mean_of(moments, frame)
                                                                                     : 0;
}

INLINE Frame better_frame(Moments moments, Frame frame, lane_mask moves_centre) {
  frame.centre = moves_centre && is_in_range(moments) ? best_centre(moments, frame) : frame.centre;
  if (ANY_LANE(!is_in_range(moments))) {
    const lane up = SCALE_STEP;
    const lane down = 1 / SCALE_STEP;
    frame.scale *= moments.overflowed ? down : moments.underflowed ? up : 1;
    frame.unscale *= moments.overflowed ? up : moments.underflowed ? down : 1;
  }
  return frame;
}
