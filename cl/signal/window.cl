// A spectrogram's load hook: multiplies frames by the window in buffer 0, which covers the padding too.
#pragma once

#include "fft/hooks.cl"

// The weight of each line's sample `n`. Lines start at different places only if a frame takes several passes.
INLINE lane weights_at(global const real* window, const cursor* lines, int n) {
  if (SOURCE_STEP == 1) return window[n];
  if (lines[LANES - 1].origin - lines->origin == LANES - 1) return LOAD_LANE(window + lines->origin + n);
  lane_values weights;
  UNROLLED (i, LANES) weights.each[i] = window[lines[i].origin + n];
  return weights.all;
}

INLINE void source_hook(const fft_pass* pass, const cursor* lines, int line, clane* values, int count,
                        int first, int step) {
  global const real* window = pass->hook_buffers[0];
  UNROLLED (i, count) {
    if (SOURCE_FORMAT == PAIRS) {
      const real2 weights = ((global const real2*)window + first)[i * step];
      values[i] = make_complex(values[i].re * weights.x, values[i].im * weights.y);
    } else {
      values[i].re *= weights_at(window, lines, (first + i * step) * SOURCE_STEP);
    }
  }
}
