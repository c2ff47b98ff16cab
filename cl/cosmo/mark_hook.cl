// Marks cells at the end of the inverse transform's last pass, for a threshold that is known beforehand. A
// CPU does so in the order of memory. A GPU does so from its registers, and the field need not be stored.

#include "cosmo/trigger.cl"
#include "fft/hooks.cl"

INLINE void mark_run(const fft_pass* pass, real_run run, lane value) {
  global real* reach = (global real*)pass->hook_buffers[0] + pass->hook->integers[1];
  const bool paints = pass->hook->integers[2];
  const real threshold = pass->hook->reals[1], own_reach = pass->hook->reals[2];
  const lane_mask triggers = value >= threshold;
  if (ANY_LANE(triggers))
    store_run(marked(NEEDS_OLD_REACH(paints) ? load_run(reach, run) : 0, triggers, own_reach), reach, run);
}

#if HAS_REAL_HOOK

INLINE lane real_hook(const fft_pass* pass, real_run run, lane value) {
  mark_run(pass, run, value);
  return value;
}

#else

INLINE void dest_hook(const fft_pass* pass, const cursor* lines, int line, clane* values, int count,
                      int first, int step) {
  const real threshold = pass->hook->reals[1];
  lane highest = -INFINITY;
  UNROLLED (i, count)
    highest = fmax(highest, DEST_FORMAT == PAIRS ? fmax(values[i].re, values[i].im) : values[i].re);
  if (highest < threshold || !line_exists(pass, line)) return;

  const long stride = plain_stride(&pass->job->dest, DEST_ACROSS, DEST_TWINS);
  const int cells_left = pass->hook->integers[3] - lines->origin;
  UNROLLED (i, count) {
    const int n = (first + i * step) * DEST_SAMPLES;
    if (DEST_FORMAT != PAIRS && n * DEST_STEP >= cells_left) continue;  // A chirp's padding.
    mark_run(pass, (real_run){lines->address + n * stride, true}, values[i].re);
    if (DEST_FORMAT == PAIRS)
      mark_run(pass, (real_run){lines->address + (n + 1) * stride, true}, values[i].im);
  }
}

#endif
