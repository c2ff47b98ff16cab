// Rearranging values between SIMD lanes. Every CPU runtime compiles with Clang, whose shuffle builtin
// reaches single instructions where assigning values one by one does not.
#pragma once

#include "fft/complex.cl"

#if LANES > 1

#define INDICES_2(index, a, first) index(first, a), index(first + 1, a)
#define INDICES_4(index, a, first) INDICES_2(index, a, first), INDICES_2(index, a, first + 2)
#define INDICES_8(index, a, first) INDICES_4(index, a, first), INDICES_4(index, a, first + 4)
#define INDICES_16(index, a, first) INDICES_8(index, a, first), INDICES_8(index, a, first + 8)

// Value i of the result is value index(i, argument) of `low` followed by `high`.
#define SHUFFLE(low, high, index, argument) \
  __builtin_shufflevector(low, high, PASTE(INDICES_, LANES)(index, argument, 0))

#define EVERY_OTHER(i, odd) (2 * (i) + (odd))
#define IN_TURN(i, upper) ((i) % 2 * LANES + ((upper)*LANES + (i)) / 2)

INLINE clane split_parts(lane low, lane high) {
  return make_complex(SHUFFLE(low, high, EVERY_OTHER, 0), SHUFFLE(low, high, EVERY_OTHER, 1));
}

INLINE lane interleaved_low(clane z) { return SHUFFLE(z.re, z.im, IN_TURN, 0); }
INLINE lane interleaved_high(clane z) { return SHUFFLE(z.re, z.im, IN_TURN, 1); }

// Shuffles are cheapest within 16 bytes. A round takes every other value there, or swaps whole blocks.
#define CELL (REAL_IS_DOUBLE ? 2 : 4)
#define IN_CELL(i, odd) \
  ((i) / CELL * CELL + (2 * ((i) % CELL) + (odd)) % CELL + ((i) % CELL >= CELL / 2) * LANES)
#define UPPER_ROW(i, block) ((block) < CELL ? IN_CELL(i, 0) : (i) & (block) ? LANES + (i) - (block) : (i))
#define LOWER_ROW(i, block) \
  ((block) < CELL ? IN_CELL(i, 1) : (i) & (block) ? LANES + (i) : ((i) + (block)) % LANES)

#define TRANSPOSE_ROUND(rows, block)                                     \
  UNROLLED (y, LANES) {                                                  \
    if (block >= LANES || (y & block) != 0) continue;                    \
    const lane upper = rows[y], lower = rows[(y + block) % LANES];       \
    rows[y] = SHUFFLE(upper, lower, UPPER_ROW, block);                   \
    rows[(y + block) % LANES] = SHUFFLE(upper, lower, LOWER_ROW, block); \
  }

INLINE void transpose(lane* rows) {
  TRANSPOSE_ROUND(rows, 1)
  TRANSPOSE_ROUND(rows, 2)
  TRANSPOSE_ROUND(rows, 4)
  TRANSPOSE_ROUND(rows, 8)
}

#endif
