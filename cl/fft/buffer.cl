// A work-group's lines in local memory: SLOTS slots of LANES lines each, LINE_THREADS work-items a slot.
// Stages work in place, so a spectrum lies there with its digits reversed.
#pragma once

#include "fft/job.cl"

#define LINE_THREADS (GROUP_SIZE / SLOT_THREADS)
#define OWN_SLOTS (SLOTS / SLOT_THREADS)

// SIMD lanes reach memory in whole vectors, so they go through the buffer. Scalar ones go directly.
#define BUFFERED (LANES > 1)

#if GROUP_SIZE == 1
#define SYNC() (void)0
#else
// The global fence orders the reads of a pass in place before its writes.
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

// Neighbouring work-items take whatever is neighbouring in memory: lines (across) or samples.
INLINE int first_slot(bool across) {
  const uint item = GROUP_SIZE == 1 ? 0 : get_local_id(0);
  return (across ? item % SLOT_THREADS : item / LINE_THREADS) * OWN_SLOTS;
}

INLINE int share_of_line(bool across) {
  const uint item = GROUP_SIZE == 1 ? 0 : get_local_id(0);
  return across ? item / SLOT_THREADS : item % LINE_THREADS;
}

#define TURNS(count) (((count) + LINE_THREADS - 1) / LINE_THREADS)

#if UNROLLS_TURNS
#define TURN_PRAGMA UNROLL_FULLY
#else
#define TURN_PRAGMA ROLLED
#endif

// This work-item's part of 0 ... count - 1.
#define FOR_EACH_SHARE(i, count, across)                                                        \
  TURN_PRAGMA                                                                                   \
  for (int turn = 0, i = share_of_line(across); turn < TURNS(count); ++turn, i += LINE_THREADS) \
    if ((count) % LINE_THREADS == 0 || i < (count))

// The product of the radices before each stage.
#define DONE_0 1
#define DONE_1 RADIX_0
#define DONE_2 (DONE_1 * RADIX_1)
#define DONE_3 (DONE_2 * RADIX_2)
#define DONE_4 (DONE_3 * RADIX_3)
#define DONE_5 (DONE_4 * RADIX_4)

// The first digit's stride is padded, to spread it over memory banks and cache sets.
#define FIRST_STRIDE (LENGTH / RADIX_0 + PADDING)

INLINE int place_of_sample(uint n) { return n + n / (LENGTH / RADIX_0) * PADDING; }

// Where `bin`, which is below `limit`, lies.
INLINE int place_of_bin(uint bin, int limit) {
#define DIGIT(done, radix) \
  (limit <= (done) ? 0 : limit <= (done) * (radix) ? bin / (done) : bin / (done) % (radix))
#define PLACE(done, radix) (DIGIT(done, radix) * (LENGTH / ((done) * (radix))))
  return DIGIT(DONE_0, RADIX_0) * FIRST_STRIDE + PLACE(DONE_1, RADIX_1) + PLACE(DONE_2, RADIX_2) +
         PLACE(DONE_3, RADIX_3) + PLACE(DONE_4, RADIX_4) + PLACE(DONE_5, RADIX_5);
#undef PLACE
#undef DIGIT
}

// Half spectra have one bin more than the line has values; it lies after the others.
INLINE int place_of(int n, bool is_spectrum, bool is_half) {
  if (!is_spectrum) return place_of_sample(n);
  return is_half && n == LENGTH ? RADIX_0 * FIRST_STRIDE : place_of_bin(n, LENGTH);
}

#define SOURCE_VALUES (LENGTH + (SOURCE_FORMAT == HALF))
#define DEST_VALUES (LENGTH + DEST_IS_HALF)
#define SOURCE_PLACE(n) place_of(n, !FORWARD, SOURCE_FORMAT == HALF)
#define DEST_PLACE(n) place_of(n, !INVERSE, DEST_IS_HALF)
