// Fills and drains the buffer in whole vectors, for devices with SIMD lanes. Whatever is not a plain run
// in memory goes through the hooks value by value.
#pragma once

#include "fft/buffer.cl"
#include "fft/load.cl"
#include "fft/store.cl"

#if BUFFERED

#define LINES (SLOTS * LANES)

// LANES complex values as they lie in memory.
typedef union {
  lane halves[2];
  real2 each[LANES];
} run;

INLINE clane split_parts(lane low, lane high) {
  return make_complex((lane)(low.even, high.even), (lane)(low.odd, high.odd));
}

INLINE lane interleave(clane z, int which_half) {
  lane_values re = {z.re}, im = {z.im}, result;
  UNROLLED(i, LANES) result.each[i] = (i % 2 == 0 ? re : im).each[(which_half * LANES + i) / 2];
  return result.all;
}

// Swaps blocks of 1, 2, 4, ... values, each round being one shuffle a row.
INLINE void transpose(lane* rows) {
  UNROLLED(round, 4) {
    const int block = 1 << round;
    UNROLLED(y, LANES) {
      if (block >= LANES || (y & block) != 0) continue;
      const lane upper = rows[y], lower = rows[y + block];
      UNROLLED(x, LANES) {
        rows[y][x] = (x & block) == 0 ? upper[x] : lower[x ^ block];
        rows[y + block][x] = (x & block) == 0 ? upper[x ^ block] : lower[x];
      }
    }
  }
}

// Value n of LANES lines, or LANES values of one line. Out of line, since they are rare and long.
static __attribute__((noinline)) void read_each(const fft_pass* pass, const cursor* lines, int n, run* values) {
  for (int i = 0; i < LANES; ++i) {
    values->each[i] = SOURCE_ACROSS ? read_value(pass, &lines[i], n) : read_value(pass, lines, n + i);
  }
}

static __attribute__((noinline)) void write_each(const fft_pass* pass, const cursor* lines, int n, const run* values) {
  for (int i = 0; i < LANES; ++i) {
    write_value(pass, DEST_ACROSS ? &lines[i] : lines, DEST_ACROSS ? n : n + i, values->each[i]);
  }
}

INLINE bool has_values(const cursor* line, int first, int count, int format) {
  const int samples = format == PAIRS ? 2 : 1;
  return has_sample(line, first * samples) && has_sample(line, (first + count) * samples - 1);
}

INLINE bool lacks_values(const cursor* line, int first, int count, int format) {
  const int samples = format == PAIRS ? 2 : 1;
  return line->count == 0 || (first + count) * samples <= line->first || first * samples >= line->first + line->count;
}

INLINE void put_lane(const fft_pass* pass, lane value, global real* out) {
  STORE_LANE(reweights(pass) ? REWEIGHTED(pass, LOAD_LANE(out), value) : value, out);
}

// ACROSS: each vector is one sample of neighbouring lines. Windows move evenly from line to line, so the
// first and the last line of a slot speak for those between.

INLINE clane read_across(const fft_pass* pass, const cursor* lines, int n, bool adjacent) {
  const long stride = pass->job->source.sample_stride;
  if (adjacent && has_values(lines, n, 1, SOURCE_FORMAT) && has_values(lines + LANES - 1, n, 1, SOURCE_FORMAT)) {
    global const real* in = (global const real*)(pass->source + lines->address + (SOURCE_FORMAT == PAIRS ? 2 : 1) * n * stride);
    if (SOURCE_FORMAT == PAIRS) return make_complex(LOAD_LANE(in), LOAD_LANE(in + stride));
    if (SOURCE_FORMAT == REAL_PART) return make_complex(LOAD_LANE(in), 0);
    return split_parts(LOAD_LANE(in), LOAD_LANE(in + LANES));
  }
  if (!SOURCE_WRAPS && pass->job->source.hop[3] == 0 && lacks_values(lines, n, 1, SOURCE_FORMAT)) {
    return make_complex(0, 0);
  }
  run values;
  read_each(pass, lines, n, &values);
  return split_parts(values.halves[0], values.halves[1]);
}

INLINE void write_across(const fft_pass* pass, const cursor* lines, int n, bool adjacent, clane value) {
  const long stride = pass->job->dest.sample_stride;
  if (adjacent && has_values(lines, n, 1, DEST_FORMAT) && has_values(lines + LANES - 1, n, 1, DEST_FORMAT)) {
    global real* out = (global real*)(pass->dest + lines->address + (DEST_FORMAT == PAIRS ? 2 : 1) * n * stride);
    const bool is_real = DEST_FORMAT == PAIRS || DEST_FORMAT == REAL_PART;
    put_lane(pass, is_real ? value.re : interleave(value, 0), out);
    if (DEST_FORMAT == PAIRS) put_lane(pass, value.im, out + stride);
    if (!is_real) put_lane(pass, interleave(value, 1), out + LANES);
  } else if (pass->job->dest.hop[3] != 0 || !lacks_values(lines, n, 1, DEST_FORMAT)) {
    const run values = {{interleave(value, 0), interleave(value, 1)}};
    write_each(pass, lines, n, &values);
  }
}

// ALONG: LANES values of each of LANES lines are transposed in registers.

INLINE void read_block(const fft_pass* pass, const cursor* lines, int n, local clane* slot) {
  const bool is_packed = pass->job->source.sample_stride == 1 && SOURCE_FORMAT != REAL_PART && SOURCE_FORMAT != HERMITIAN;
  lane parts[2 * LANES];
  if (is_packed && has_values(lines, n, LANES, SOURCE_FORMAT) && has_values(lines + LANES - 1, n, LANES, SOURCE_FORMAT)) {
    UNROLLED(i, LANES) {
      global const real* in = (global const real*)(pass->source + lines[i].address) + 2 * n;
      parts[i] = LOAD_LANE(in);
      parts[LANES + i] = LOAD_LANE(in + LANES);
    }
  } else if (!SOURCE_WRAPS && pass->job->source.hop[3] == 0 && lacks_values(lines, n, LANES, SOURCE_FORMAT)) {
    UNROLLED(i, 2 * LANES) parts[i] = 0;
  } else {
    run values[LANES];
    for (int i = 0; i < LANES; ++i) read_each(pass, &lines[i], n, &values[i]);
    UNROLLED(i, 2 * LANES) parts[i] = values[i % LANES].halves[i / LANES];
  }
  transpose(parts);
  transpose(parts + LANES);
  UNROLLED(i, LANES) {
    if (SOURCE_VALUES % LANES == 0 || n + i < SOURCE_VALUES) slot[SOURCE_PLACE(n + i)] = make_complex(parts[2 * i], parts[2 * i + 1]);
  }
}

INLINE void write_block(const fft_pass* pass, const cursor* lines, int n, local const clane* slot) {
  if (pass->job->dest.hop[3] == 0 && lacks_values(lines, n, LANES, DEST_FORMAT)) return;
  lane parts[2 * LANES];
  UNROLLED(i, LANES) {
    const clane value = slot[DEST_PLACE(DEST_VALUES % LANES == 0 || n + i < DEST_VALUES ? n + i : 0)];
    parts[2 * i] = value.re;
    parts[2 * i + 1] = value.im;
  }
  transpose(parts);
  transpose(parts + LANES);
  const bool is_packed = pass->job->dest.sample_stride == 1 && DEST_FORMAT != REAL_PART;
  UNROLLED(i, LANES) {
    if (is_packed && has_values(&lines[i], n, LANES, DEST_FORMAT)) {
      global real* out = (global real*)(pass->dest + lines[i].address) + 2 * n;
      put_lane(pass, parts[i], out);
      put_lane(pass, parts[LANES + i], out + LANES);
    } else if (lines[i].count > 0) {
      const run values = {{parts[i], parts[LANES + i]}};
      write_each(pass, &lines[i], n, &values);
    }
  }
}

INLINE void fill_buffer(const fft_pass* pass, local clane* buffer) {
  cursor lines[LINES];
  for (int i = 0; i < LINES; ++i) lines[i] = open_source(pass, i);
#if SOURCE_ACROSS
  const bool adjacent = pass->job->source.stride[3] == 1 && SOURCE_FORMAT != HERMITIAN;
  for (int n = 0; n < SOURCE_VALUES; ++n) {
    local clane* place = buffer + SOURCE_PLACE(n);
    TURN_PRAGMA for (int slot = 0; slot < SLOTS && line_exists(pass, slot * LANES); ++slot) {
      const bool is_full = line_exists(pass, slot * LANES + LANES - 1);
      place[slot * SLOT_PITCH] = read_across(pass, lines + slot * LANES, n, adjacent && is_full);
    }
  }
#else
  for (int slot = 0; slot < SLOTS; ++slot) {
    for (int n = 0; n < SOURCE_VALUES; n += LANES) read_block(pass, lines + slot * LANES, n, buffer + slot * SLOT_PITCH);
  }
#endif
}

INLINE void drain_buffer(const fft_pass* pass, local const clane* buffer) {
  cursor lines[LINES];
  for (int i = 0; i < LINES; ++i) lines[i] = open_dest(pass, i);
#if DEST_ACROSS
  const bool adjacent = pass->job->dest.stride[3] == 1;
  for (int n = 0; n < DEST_VALUES; ++n) {
    local const clane* place = buffer + DEST_PLACE(n);
    TURN_PRAGMA for (int slot = 0; slot < SLOTS && line_exists(pass, slot * LANES); ++slot) {
      write_across(pass, lines + slot * LANES, n, adjacent, place[slot * SLOT_PITCH]);
    }
  }
#else
  for (int slot = 0; slot < SLOTS; ++slot) {
    for (int n = 0; n < DEST_VALUES; n += LANES) write_block(pass, lines + slot * LANES, n, buffer + slot * SLOT_PITCH);
  }
#endif
}

#endif
