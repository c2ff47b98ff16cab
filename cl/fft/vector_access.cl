// Fills and drains the buffer in whole vectors, for devices with SIMD lanes. Whatever is not a plain run
// in memory goes through the hooks value by value.
#pragma once

#include "fft/buffer.cl"
#include "fft/load.cl"
#include "fft/shuffles.cl"
#include "fft/store.cl"

#if BUFFERED

// A range of a line's values.
typedef struct {
  int first;
  int end;
} span;

// Windows move evenly from line to line, so the first and last line speak for those between.
INLINE span in_all(cursor first, cursor last, int samples) {
  const int end = min(first.first + first.count, last.first + last.count);
  return (span){(max(first.first, last.first) + samples - 1) / samples, end / samples};
}

INLINE span in_any(cursor first, cursor last, int samples) {
  const int end = max(first.first + first.count, last.first + last.count);
  return (span){min(first.first, last.first) / samples, (end + samples - 1) / samples};
}

INLINE int lines_from(const fft_pass* pass, int slot, int slots) {
  return clamp((int)(pass->job->count[3] - pass->line[3]) - slot * LANES, 0, slots * LANES);
}

// What whole vectors left out of a batch of lines: all but `plain`, or past `vector_lines` everything.
#define FOR_EACH_LEFT_OVER(n, line)                               \
  ROLLED                                                          \
  for (int n = any.first; n < any.end; ++n)                       \
    if (n == plain.first && line < vector_lines && plain.end > n) \
      n = plain.end - 1;                                          \
    else

INLINE void fill_rest(const fft_pass* pass, local clane* buffer, span lines, int vector_lines, span any,
                      span plain) {
  ROLLED
  for (int line = lines.first; line < lines.end; ++line) {
    const cursor at = open_source(pass, line);
    local real* parts = (local real*)(buffer + line / LANES * SLOT_PITCH) + line % LANES;
    FOR_EACH_LEFT_OVER(n, line) {
      const real2 value = read_value(pass, &at, n);
      parts[SOURCE_PLACE(n) * 2 * LANES] = value.x;
      parts[SOURCE_PLACE(n) * 2 * LANES + LANES] = value.y;
    }
  }
}

INLINE void drain_rest(const fft_pass* pass, local const clane* buffer, span lines, int vector_lines,
                       span any, span plain) {
  ROLLED
  for (int line = lines.first; line < lines.end; ++line) {
    const cursor at = open_dest(pass, line);
    local const real* parts = (local const real*)(buffer + line / LANES * SLOT_PITCH) + line % LANES;
    FOR_EACH_LEFT_OVER(n, line) {
      write_value(pass, &at, n,
                  (real2)(parts[DEST_PLACE(n) * 2 * LANES], parts[DEST_PLACE(n) * 2 * LANES + LANES]));
    }
  }
}

INLINE void put_lane(const fft_pass* pass, bool reweighted, real2 weighting, lane value, global real* out) {
  STORE_LANE(reweighted ? REWEIGHTED(LOAD_LANE(out), value, weighting.x, weighting.y)
                        : hooked_lane(pass, out, value),
             out);
}

// Across lines, a vector is one sample of neighbouring lines. Along them, a square of values is
// transposed in registers.

INLINE void fill_across(const fft_pass* pass, local clane* buffer, int slots, span plain) {
  const int reals = sizeof(source_element) / sizeof(real);
  const long stride = pass->job->source.sample_stride * reals;
  global const real* in = (global const real*)(pass->source + open_source(pass, 0).address);
  ROLLED
  for (int n = plain.first; n < plain.end; ++n) {
    global const real* row = in + n * SOURCE_SAMPLES * stride;
    local clane* place = buffer + SOURCE_PLACE(n);
    UNROLLED (slot, SLOTS) {
      if (slot >= slots) break;
      global const real* run = row + slot * LANES * reals;
      const lane second = SOURCE_FORMAT == REAL_PART ? 0 : LOAD_LANE(run + (reals == 2 ? LANES : stride));
      place[slot * SLOT_PITCH] =
          reals == 2 ? split_parts(LOAD_LANE(run), second) : make_complex(LOAD_LANE(run), second);
    }
  }
}

INLINE void drain_across(const fft_pass* pass, local const clane* buffer, int slots, span plain) {
  const int reals = sizeof(dest_element) / sizeof(real);
  const long stride = pass->job->dest.sample_stride * reals;
  const bool reweighted = reweights(pass);
  const real2 weighting = (real2)(pass->job->weight_scale, pass->job->min_weight);
  global real* out = (global real*)(pass->dest + open_dest(pass, 0).address);
  ROLLED
  for (int n = plain.first; n < plain.end; ++n) {
    global real* row = out + n * DEST_SAMPLES * stride;
    local const clane* place = buffer + DEST_PLACE(n);
    UNROLLED (slot, SLOTS) {
      if (slot >= slots) break;
      const clane value = place[slot * SLOT_PITCH];
      global real* run = row + slot * LANES * reals;
      put_lane(pass, reweighted, weighting, reals == 2 ? interleaved_low(value) : value.re, run);
      if (DEST_FORMAT == REAL_PART) continue;
      put_lane(pass, reweighted, weighting, reals == 2 ? interleaved_high(value) : value.im,
               run + (reals == 2 ? LANES : stride));
    }
  }
}

// Values in a square: each takes one row of it if real, else two.
#define SQUARE(format) ((format) == REAL_PART ? LANES : LANES / 2)

INLINE void fill_along(const fft_pass* pass, local clane* buffer, int slot, span plain) {
  global const real* in[LANES];
  ROLLED
  for (int i = 0; i < LANES; ++i)
    in[i] = (global const real*)(pass->source + open_source(pass, slot * LANES + i).address);
  const int values = SQUARE(SOURCE_FORMAT);
  ROLLED
  for (int n = plain.first; n < plain.end; n += values) {
    lane rows[LANES];
    UNROLLED (i, LANES) rows[i] = LOAD_LANE(in[i] + n * (LANES / values));
    transpose(rows);
    const int place = SOURCE_PLACE(n);
    const bool is_run = FORWARD && SOURCE_PLACE(n + values - 1) == place + values - 1;
    UNROLLED (i, SQUARE(SOURCE_FORMAT)) {
      const clane value = values == LANES ? make_complex(rows[i], 0)
                                          : make_complex(rows[2 * i % LANES], rows[(2 * i + 1) % LANES]);
      buffer[slot * SLOT_PITCH + (is_run ? place + i : SOURCE_PLACE(n + i))] = value;
    }
  }
}

INLINE void drain_along(const fft_pass* pass, local const clane* buffer, int slot, int lines, span plain) {
  global real* out[LANES];
  ROLLED
  for (int i = 0; i < LANES; ++i)
    out[i] = (global real*)(pass->dest + open_dest(pass, slot * LANES + i).address);
  const bool reweighted = reweights(pass);
  const real2 weighting = (real2)(pass->job->weight_scale, pass->job->min_weight);
  const int values = SQUARE(DEST_FORMAT);
  ROLLED
  for (int n = plain.first; n < plain.end; n += values) {
    lane rows[LANES];
    const int place = DEST_PLACE(n);
    const bool is_run = INVERSE && DEST_PLACE(n + values - 1) == place + values - 1;
    UNROLLED (i, SQUARE(DEST_FORMAT)) {
      const clane value = buffer[slot * SLOT_PITCH + (is_run ? place + i : DEST_PLACE(n + i))];
      rows[i * (LANES / values)] = value.re;
      if (values < LANES) rows[(2 * i + 1) % LANES] = value.im;
    }
    transpose(rows);
    UNROLLED (i, LANES) {
      if (i < lines) put_lane(pass, reweighted, weighting, rows[i], out[i] + n * (LANES / values));
    }
  }
}

// The part of `all` that goes in whole vectors, within `any`.
INLINE span plain_part(span all, span any, bool is_plain, int multiple) {
  const int count = is_plain ? max(all.end - all.first, 0) / multiple * multiple : 0;
  return count == 0 ? (span){any.first, any.first} : (span){all.first, all.first + count};
}

// Lines go in batches that share their vectors' range: all slots across, one slot along.
INLINE void fill_buffer(const fft_pass* pass, local clane* buffer) {
  const fft_side* side = &pass->job->source;
  const int batch = SOURCE_ACROSS ? SLOTS : 1;
  ROLLED
  for (int slot = 0; slot < SLOTS && line_exists(pass, slot * LANES); slot += batch) {
    const int line = slot * LANES;
    const int lines = lines_from(pass, slot, batch);
    const cursor first = open_source(pass, line), last = open_source(pass, line + lines - 1);
    const span any = SOURCE_WRAPS ? (span){0, SOURCE_VALUES} : in_any(first, last, SOURCE_SAMPLES);
    const bool is_plain =
        SOURCE_FORMAT != HERMITIAN && (SOURCE_ACROSS ? side->stride[3] : side->sample_stride) == 1;
    const span plain = plain_part(in_all(first, last, SOURCE_SAMPLES), any, is_plain,
                                  SOURCE_ACROSS ? 1 : SQUARE(SOURCE_FORMAT));

    ROLLED
    for (int each = slot; each < slot + (lines + LANES - 1) / LANES; ++each) {
      // Lanes past the last line must hold numbers too, or they would pass for gaps.
      const bool is_full = line_exists(pass, each * LANES + LANES - 1);
      ROLLED
      for (int n = 0; n < SOURCE_VALUES; ++n) {
        if (is_full && n == any.first && any.end > n) n = any.end;
        if (n < SOURCE_VALUES) buffer[each * SLOT_PITCH + SOURCE_PLACE(n)] = make_complex(0, 0);
      }
    }
    if (SOURCE_ACROSS) {
      fill_across(pass, buffer, lines / LANES, plain);
    } else {
      fill_along(pass, buffer, slot, plain);
    }
    const int vector_lines = line + (SOURCE_ACROSS ? lines / LANES * LANES : lines);
    if (vector_lines < line + lines || plain.end - plain.first < any.end - any.first) {
      fill_rest(pass, buffer, (span){line, line + lines}, vector_lines, any, plain);
    }
  }
}

INLINE void drain_buffer(const fft_pass* pass, local const clane* buffer) {
  const fft_side* side = &pass->job->dest;
  const int batch = DEST_ACROSS ? SLOTS : 1;
  ROLLED
  for (int slot = 0; slot < SLOTS && line_exists(pass, slot * LANES); slot += batch) {
    const int line = slot * LANES;
    const int lines = lines_from(pass, slot, batch);
    const cursor first = open_dest(pass, line), last = open_dest(pass, line + lines - 1);
    const span any = in_any(first, last, DEST_SAMPLES);
    const bool is_plain = (DEST_ACROSS ? side->stride[3] : side->sample_stride) == 1;
    const span plain =
        plain_part(in_all(first, last, DEST_SAMPLES), any, is_plain, DEST_ACROSS ? 1 : SQUARE(DEST_FORMAT));

    if (DEST_ACROSS) {
      drain_across(pass, buffer, lines / LANES, plain);
    } else {
      drain_along(pass, buffer, slot, lines, plain);
    }
    const int vector_lines = line + (DEST_ACROSS ? lines / LANES * LANES : lines);
    if (vector_lines < line + lines || plain.end - plain.first < any.end - any.first) {
      drain_rest(pass, buffer, (span){line, line + lines}, vector_lines, any, plain);
    }
  }
}

#endif
