// What the kernels of clean.cl hand each other. lib/radio/clean.cpp mirrors Progress, and knows the others'
// sizes.
#pragma once

#include "runtime/warp.cl"

// With one rounding for each operation, a pixel has the same value in every kernel.
#pragma OPENCL FP_CONTRACT OFF

#if GROUP_SIZE > 1
#define MEET() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define MEET()
#endif
#define FOR_EACH_SHARE(i, count) for (int i = get_local_id(0); i < (count); i += GROUP_SIZE)

// A place is y << 16 | x, so that the lower one wins a tie.
#define NOWHERE 0xffffffffu
INLINE uint place_of(int y, int x) { return (uint)y << 16 | x; }
INLINE int row_of(uint place) { return place >> 16; }
INLINE int column_of(uint place) { return place & 0xffff; }

// `values` is an array with a real or a lane for each plane.
#if SUMS_SQUARES
#define SQUARE_IF_PRESENT(values, plane) \
  (plane < PLANES ? values[plane % PLANES] * values[plane % PLANES] : 0)
#define METRIC(values)                                                            \
  (values[0] * values[0] + values[1] * values[1] + SQUARE_IF_PRESENT(values, 2) + \
   SQUARE_IF_PRESENT(values, 3))
#define AMPLITUDE(metric) sqrt(metric)
#else
#define METRIC(values) fabs(values[0])
#define AMPLITUDE(metric) (metric)
#endif

typedef struct {
  real metric;  // Negative if there is no peak.
  uint place;
} Peak;

typedef struct {
  real amount[4];
  real metric;
  real lowest;  // The least metric of the batch so far,
  int lowest_step;
  uint place;
} Component;

typedef struct {
  long taken;  // Before the batch under way.
  long taken_at_lowest;
  int proposed;  // 0 at the end.
  int accepted;
  uint nominated;
  int trusted;  // 1 after a batch was rejected whole, so that CLEAN always moves on; else 0.
  uint peak_place;
  int batches;
  real peak;
  real lowest;
  real depth;  // How far below the last component's metric pixels are nominated, as a share of it.
  real unused;
} Progress;

INLINE Peak no_peak(void) {
  const Peak none = {-1, NOWHERE};
  return none;
}

// Never if `a` is NaN.
INLINE bool beats(Peak a, Peak b) {
  return (a.metric > b.metric) | ((a.metric == b.metric) & (a.place < b.place));
}

INLINE Peak better(Peak a, Peak b) {
  const bool wins = beats(a, b);
  const Peak best = {wins ? a.metric : b.metric, wins ? a.place : b.place};
  return best;
}

#define PEAK_SHARES (GROUP_SIZE / WARP_SIZE)
#define PEAKS_AT_ONCE (PEAK_SHARES < 16 ? PEAK_SHARES : 16)

// The best of the group's peaks, in every item. The group must meet between two calls.
INLINE Peak group_peak(local Peak* shares, Peak peak) {
  const int item = get_local_id(0);
#if WARP_SIZE > 1
  UNROLLED (level, 5) {
    const Peak partner = {from_partner(peak.metric, 1 << level), word_from_partner(peak.place, 1 << level)};
    peak = better(partner, peak);
  }
#endif
  if (item % WARP_SIZE == 0) shares[item / WARP_SIZE] = peak;
  MEET();
#if PEAK_SHARES > PEAKS_AT_ONCE
  if (item < PEAKS_AT_ONCE) {
    for (int i = 1; i < PEAK_SHARES / PEAKS_AT_ONCE; ++i)
      shares[item] = better(shares[item + i * PEAKS_AT_ONCE], shares[item]);
  }
  MEET();
#endif
  UNROLLED (i, PEAKS_AT_ONCE) peak = better(shares[i], peak);
  return peak;
}

// The metric from which pixels become candidates for the next batch.
INLINE real nomination_level(global const Progress* progress, global const Component* batch) {
  return progress->accepted > 0 ? batch[progress->accepted - 1].metric * (1 - progress->depth) : INFINITY;
}

INLINE real amount_of(real value, real gain) { return fabs(value) < INFINITY ? gain * value : 0; }

// The PSF has a margin of zeros, a tile wide and high.
#define PSF_ROW(psf, y, place) ((y)-row_of(place) + (int)CK_HEIGHT(psf) / 2)
#define PSF_COLUMN(psf, x, place) ((x)-column_of(place) + (int)CK_WIDTH(psf) / 2)
