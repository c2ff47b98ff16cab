// Arithmetic is written once against `lane`: LANES independent values of `real`. That is a scalar on a
// GPU and a SIMD vector on a CPU. The host sets the macros through lane_defines().
#pragma once

typedef REAL real;

#if LANES == 1
#define VECTOR_OF(type) type
#define LOAD_LANE(pointer) (*(pointer))
#define STORE_LANE(value, pointer) (*(pointer) = (value))
#define ANY_LANE(mask) ((mask) != 0)
#else
#define VECTOR_OF(type) PASTE(type, LANES)
#define LOAD_LANE(pointer) PASTE(vload, LANES)(0, pointer)
#define STORE_LANE(value, pointer) PASTE(vstore, LANES)(value, 0, pointer)
// PoCL's any() branches on every lane.
#define ANY_LANE(mask) (PASTE(EITHER_OF_, LANES)(mask) < 0)
#define EITHER_OF_2(mask) ((mask).lo | (mask).hi)
#define EITHER_OF_4(mask) EITHER_OF_2((mask).lo | (mask).hi)
#define EITHER_OF_8(mask) EITHER_OF_4((mask).lo | (mask).hi)
#define EITHER_OF_16(mask) EITHER_OF_8((mask).lo | (mask).hi)
#endif

typedef VECTOR_OF(REAL) lane;

// What comparing lanes gives. True is 1 in a scalar and -1 in a vector, so use it only in `?:`, in
// logical operators and in ANY_LANE.
typedef VECTOR_OF(REAL_SIZED_INT) lane_mask;

// For reaching single values of a lane by index.
typedef union {
  lane all;
  real each[LANES];
} lane_values;

// Unlike isfinite(), which some runtimes call out of line.
INLINE lane_mask is_finite(lane value) { return (value < 0 ? -value : value) < (real)INFINITY; }

// 0, 1, 2, ...
INLINE lane lane_numbers(void) {
  lane_values numbers;
  UNROLLED (i, LANES) numbers.each[i] = i;
  return numbers.all;
}
