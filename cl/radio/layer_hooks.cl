// Layer to image and image to layer, as hooks on the transform along y. They reach the image themselves, so
// the layer never lies in memory. The taper is left to radio/taper.cl, once for all planes.
#pragma once

#include "fft/hooks.cl"
#include "radio/strips.cl"

#define IMAGE ((global real*)pass->hook_buffers[0])
#define HEIGHT ((int)pass->hook->integers[0])

INLINE clane w_term(const fft_pass* pass, int y, uint x) {
  const lane_turns steps =
      LOAD_LANE((global const half_step*)pass->hook_buffers[1] + half_step_index(HEIGHT, y, x));
  return rotation(signed_turns(steps * (half_step)pass->hook->integers[1]));
}

#if HAS_DEST_HOOK
INLINE void dest_hook(const fft_pass* pass, const cursor* lines, int line, clane* values, int count,
                      int first, int step) {
  const uint x = pass->line[3] + line;
  const int rows = line_exists(pass, line) ? HEIGHT : 0, top = lines->origin + first * DEST_STEP;
  // All loads come before the first store, so that they overlap.
  UNROLLED (i, count) {
    const int y = top + i * step * DEST_STEP;
    if ((uint)y >= (uint)rows) continue;
    values[i].re = LOAD_LANE(IMAGE + strip_index(HEIGHT, y, x)) + times(values[i], w_term(pass, y, x)).re;
  }
  UNROLLED (i, count) {
    const int y = top + i * step * DEST_STEP;
    if ((uint)y < (uint)rows) STORE_LANE(values[i].re, IMAGE + strip_index(HEIGHT, y, x));
  }
}
#endif

#if HAS_SOURCE_HOOK
INLINE void source_hook(const fft_pass* pass, const cursor* lines, int line, clane* values, int count,
                        int first, int step) {
  const uint x = pass->line[3] + line;
  const int rows = line_exists(pass, line) ? HEIGHT : 0, top = lines->origin + first * SOURCE_STEP;
  UNROLLED (i, count) {
    const int y = top + i * step * SOURCE_STEP;
    if ((uint)y < (uint)rows)
      values[i] = scaled(conjugate(w_term(pass, y, x)), LOAD_LANE(IMAGE + strip_index(HEIGHT, y, x)));
  }
}
#endif
