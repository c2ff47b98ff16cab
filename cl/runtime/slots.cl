// Moves a lane's values, its slots, to and from memory that may be strided or end before the lane does.
#pragma once

#include "runtime/lanes.cl"

// A CPU cannot follow the dozens of streams of a stack by itself.
INLINE void expect_later_lanes(global const real* first) {
#if LANES > 1 && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
  __builtin_prefetch(first + 4 * LANES, 0, 2);
#endif
}

#if LANES == 1

INLINE lane load_slots(global const real* first, long stride, long from, long to) {
  return from <= 0 && to > 0 ? *first : 0;
}

INLINE void store_slots(lane value, global real* first, long stride, long to) {
  if (to > 0) *first = value;
}

INLINE lane_mask load_flags(global const uchar* first, long stride, long to) { return to > 0 && *first; }

INLINE lane_mask slots_below(long to) { return to > 0; }

#else

// Out of line, or their set-up would slow the loops that hardly ever call them.
#define SELDOM static __attribute__((noinline))

SELDOM void gather_slots(lane_values* values, global const real* first, long stride, long from, long to) {
  values->all = 0;
  for (long i = from < 0 ? 0 : from; i < to && i < LANES; ++i) values->each[i] = first[i * stride];
}

SELDOM void scatter_slots(const lane_values* values, global real* first, long stride, long to) {
  for (long i = 0; i < to && i < LANES; ++i) first[i * stride] = values->each[i];
}

// Slot i is first[i * stride] for from <= i < to, and 0 elsewhere.
INLINE lane load_slots(global const real* first, long stride, long from, long to) {
  lane_values values;
  if (from <= 0 && to >= LANES) {
    if (stride == 1) return LOAD_LANE(first);
    if (stride == 0) return *first;
  }
  gather_slots(&values, first, stride, from, to);
  return values.all;
}

INLINE void store_slots(lane value, global real* first, long stride, long to) {
  if (to >= LANES && stride == 1) {
    STORE_LANE(value, first);
  } else {
    const lane_values values = {value};
    scatter_slots(&values, first, stride, to);
  }
}

// Which bytes are not zero.
INLINE lane_mask load_flags(global const uchar* first, long stride, long to) {
  union {
    VECTOR_OF(uchar) all;
    uchar each[LANES];
  } bytes = {0};
  if (to >= LANES && stride == 1) {
    bytes.all = LOAD_LANE(first);
  } else {
    for (long i = 0; i < to && i < LANES; ++i) bytes.each[i] = first[i * stride];
  }
  return PASTE(convert_, VECTOR_OF(REAL_SIZED_INT))(bytes.all) != 0;
}

INLINE lane_mask slots_below(long to) { return lane_numbers() < (real)to; }

#endif
