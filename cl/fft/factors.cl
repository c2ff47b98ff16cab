// The hook that multiplies values by a table's entries for their positions: twiddles between the passes of
// a long line, or a chirp. A table covers the positions of missing samples too.
#pragma once

#include "fft/job.cl"
#include "fft/shuffles.cl"

// SOURCE_FACTORS and DEST_FACTORS: see Factors in lib/fft/pass.hpp.
#define NO_FACTORS 0
#define CHIRP 1
#define CONJUGATE_TWIDDLES 3

INLINE clane factors_at(global const real2* table, const cursor* lines) {
#if LANES > 1
  const long spread_out = lines[LANES - 1].origin - lines[0].origin;
  if (spread_out == LANES - 1 && lines[1].origin == lines[0].origin + 1) {
    global const real* parts = (global const real*)(table + lines->origin);
    return split_parts(LOAD_LANE(parts), LOAD_LANE(parts + LANES));
  }
  if (spread_out != 0) {
    lane_values re, im;
    ROLLED
    for (int i = 0; i < LANES; ++i) {
      re.each[i] = table[lines[i].origin].x;
      im.each[i] = table[lines[i].origin].y;
    }
    return make_complex(re.all, im.all);
  }
#endif
  return spread(table[lines->origin]);
}

// `values` are `first` and every `step`-th position after it in each of LANES lines.
INLINE void apply_factors(global const real2* table, int use, const cursor* lines, clane* values, int count,
                          int first, int step) {
  if (use == NO_FACTORS) return;
  const clane first_factor = factors_at(table + first, lines);
  UNROLLED (i, count) {
    // Twiddles are powers, so a few rows of their table, which stay in the cache, give the rest.
    const clane factor = i == 0         ? first_factor
                         : use == CHIRP ? factors_at(table + first + i * step, lines)
                                        : times(first_factor, factors_at(table + i * step, lines));
    values[i] = times(values[i], use == CONJUGATE_TWIDDLES ? conjugate(factor) : factor);
  }
}
