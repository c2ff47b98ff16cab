// Layer to image and image to layer, as hooks on the transform along y. They reach the image themselves, so
// the layer never lies in memory. The taper is left to radio/taper.cl, once for all planes.
#pragma once

#include "fft/hooks.cl"
#include "radio/strips.cl"

// What a hook's values meet in the image. Loading it all first lets the loads overlap.
typedef struct {
  lane pixels[MAX_RADIX];
  lane_turns half_steps[MAX_RADIX];
  global real* column;
  int first_row, row_step, rows;
} Pixels;

INLINE int row_of(const Pixels* at, int i) { return at->first_row + i * at->row_step; }
INLINE bool is_in_image(const Pixels* at, int i) { return (uint)row_of(at, i) < (uint)at->rows; }

INLINE void load_pixels(Pixels* at, const fft_pass* pass, int line, int count, int first_row, int row_step) {
  const uint x = pass->line[3] + line;
  const int height = pass->hook->integers[0];
  global const half_step* half_steps =
      (global const half_step*)pass->hook_buffers[1] + strip_index(height / 2 + 1, 0, x);
  at->column = (global real*)pass->hook_buffers[0] + strip_index(height, 0, x);
  at->first_row = first_row;
  at->row_step = row_step;
  at->rows = line_exists(pass, line) ? height : 0;
  UNROLLED (i, count) {
    const int y = row_of(at, i);
    at->pixels[i] = is_in_image(at, i) ? LOAD_LANE(at->column + y * STRIP) : (lane)0;
    at->half_steps[i] =
        is_in_image(at, i) ? LOAD_LANE(half_steps + from_middle(height, y) * STRIP) : (lane_turns)0;
  }
}

INLINE clane w_term(const fft_pass* pass, const Pixels* at, int i) {
  return rotation(signed_turns(at->half_steps[i] * (half_step)pass->hook->integers[1]));
}

#if HAS_DEST_HOOK
INLINE void dest_hook(const fft_pass* pass, const cursor* lines, int line, clane* values, int count,
                      int first, int step) {
  Pixels at;
  load_pixels(&at, pass, line, count, lines->origin + first * DEST_STEP, step * DEST_STEP);
  UNROLLED (i, count) {
    if (is_in_image(&at, i))
      STORE_LANE(at.pixels[i] + times(values[i], w_term(pass, &at, i)).re,
                 at.column + row_of(&at, i) * STRIP);
  }
}
#endif

#if HAS_SOURCE_HOOK
INLINE void source_hook(const fft_pass* pass, const cursor* lines, int line, clane* values, int count,
                        int first, int step) {
  Pixels at;
  load_pixels(&at, pass, line, count, lines->origin + first * SOURCE_STEP, step * SOURCE_STEP);
  UNROLLED (i, count) {
    if (is_in_image(&at, i)) values[i] = scaled(conjugate(w_term(pass, &at, i)), at.pixels[i]);
  }
}
#endif
