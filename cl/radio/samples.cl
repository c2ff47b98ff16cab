// Reading an interferometer's samples, and which of them count.
#pragma once

#include "radio/turns.cl"

#define MOST_POLARISATIONS 4

// Places in a kernel's `faults`, which are set to 1.
#define NEGATIVE_WEIGHT 0
#define OUT_OF_RANGE 1

typedef struct {
  double_bits u, v, w;
} Baseline;

#define BASELINE_AT(uvw, sample) \
  ((Baseline){CK_AT2(uvw, sample, 0), CK_AT2(uvw, sample, 1), CK_AT2(uvw, sample, 2)})

INLINE bool is_finite_baseline(Baseline at) {
  return EXPONENT_OF(at.u) != 0x7ff && EXPONENT_OF(at.v) != 0x7ff && EXPONENT_OF(at.w) != 0x7ff;
}

// One coordinate of samples first, first + 1, ... Past the end, the first stands in.
INLINE lane_ulong load_coordinates(CK_VIEW(const double_bits, uvw), long first, int axis) {
  lane_ulongs coordinates;
  UNROLLED (i, LANES) coordinates.each[i] = CK_AT2(uvw, first + i < CK_HEIGHT(uvw) ? first + i : first, axis);
  return coordinates.all;
}

INLINE bool is_finite_real(real value) { return (value < 0 ? -value : value) < (real)INFINITY; }

// 0 for a sample that is skipped.
INLINE real usable_weight(real weight, real2 value) {
  return is_finite_real(weight) && is_finite_real(value.x) && is_finite_real(value.y) ? weight : 0;
}

// Views that were left out hold 1.
#define VALUE_AT(values, sample, polarisation) (values ? CK_AT2(values, sample, polarisation) : (real2)(1, 0))
#define WEIGHT_AT(weights, sample, polarisation) (weights ? CK_AT2(weights, sample, polarisation) : 1)
