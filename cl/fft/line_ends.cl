// Where the stages meet the load and store hooks: a work-item takes and gives a few values at a time.
#pragma once

#include "fft/buffer.cl"
#include "fft/factors.cl"
#include "fft/load.cl"
#include "fft/store.cl"

// A pass that stores a half spectrum's real parts never records, and is faster without the branch.
INLINE bool runs_hooks(const fft_pass* pass) {
  return (DEST_IS_HALF && DEST_FORMAT == REAL_PART) || pass->job->run != RUN_RECORD;
}

// A work-item's slot, in the buffer and on one side.
typedef struct {
  local clane* buffer;
  int line;
  cursor lines[LANES];
} slot_end;

INLINE void open_end(slot_end* end, const fft_pass* pass, local clane* buffer, int slot, bool is_source) {
  end->buffer = buffer + slot * SLOT_PITCH;
  end->line = slot * LANES;
  UNROLLED (i, LANES)
    end->lines[i] = is_source ? open_source(pass, slot * LANES + i) : open_dest(pass, slot * LANES + i);
}

// Values first, first + step, ... of the source. If buffered, they lie at place, place + place_step, ...
INLINE void take_values(const fft_pass* pass, const slot_end* end, clane* values, int count, int first,
                        int step, int place, int place_step) {
#if BUFFERED
  UNROLLED (i, count) values[i] = end->buffer[place + i * place_step];
#else
  if (is_plain_source(pass, end->lines, SOURCE_VALUES)) {
    read_plain(pass, end->lines, values, count, first, step);
  } else {
    UNROLLED (i, count) values[i] = spread(read_value(pass, end->lines, first + i * step));
  }
#endif
  if (SOURCE_SCREENED) screen_gaps(pass, values, count);
#if HAS_SOURCE_HOOK
  if (runs_hooks(pass)) source_hook(pass, end->lines, end->line, values, count, first, step);
#endif
  apply_factors(pass->source_factors, SOURCE_FACTORS, end->lines, values, count, first * SOURCE_STEP,
                step * SOURCE_STEP);
}

// The reverse, to the destination.
INLINE void give_values(const fft_pass* pass, const slot_end* end, clane* values, int count, int first,
                        int step, int place, int place_step) {
  if (DEST_SCALED)
    UNROLLED (i, count) values[i] = scaled(values[i], pass->job->scale);
  apply_factors(pass->dest_factors, DEST_FACTORS, end->lines, values, count, first * DEST_STEP,
                step * DEST_STEP);
#if HAS_DEST_HOOK
  if (runs_hooks(pass)) dest_hook(pass, end->lines, end->line, values, count, first, step);
#endif
#if BUFFERED
  UNROLLED (i, count) end->buffer[place + i * place_step] = values[i];
#else
  if (is_plain_dest(pass, end->lines)) {
    write_plain(pass, end->lines, values, count, first, step);
  } else {
    UNROLLED (i, count) write_value(pass, end->lines, first + i * step, (real2)(values[i].re, values[i].im));
  }
#endif
}
