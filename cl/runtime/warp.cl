// The only vendor-specific kernel code. A warp is WARP_SIZE consecutive work-items that exchange values
// without local memory; all of them must make each call. Portably, a warp is one work-item.
#pragma once

#include "runtime/lanes.cl"

#if WARP_SIZE > 1

INLINE uint word_from_partner(uint word, int distance) {
  __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(distance));
  return word;
}

// The value of the work-item whose number differs from this one's by the bit `distance`.
INLINE lane from_partner(lane value, int distance) {
#if REAL_IS_DOUBLE
  const uint2 words = as_uint2(value);
  return as_double((uint2)(word_from_partner(words.x, distance), word_from_partner(words.y, distance)));
#else
  return as_float(word_from_partner(as_uint(value), distance));
#endif
}

INLINE bool any_in_warp(bool condition) {
  uint word = condition;
  __asm__ volatile(
      "{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.any.pred p, p, -1; selp.u32 %0, 1, 0, p; }"
      : "+r"(word));
  return word;
}

#else

INLINE lane from_partner(lane value, int distance) { return value; }
INLINE bool any_in_warp(bool condition) { return condition; }

#endif
