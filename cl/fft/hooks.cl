// Hooks that an operation brings along: see Hooks in lib/fft/pass_launch.hpp. Its files are included before
// the template and define these functions. They find their arguments in `pass->hook` and
// `pass->hook_buffers`.
#pragma once

#include "fft/job.cl"

// Change `values`, which are values first, first + step, ... of LANES lines, just read or about to be
// written. `line` is the first of those lines, counted from the work-group's first, `pass->line[3]`. Lines
// and values that do not exist come here too: see line_exists() and has_sample(). In a real line, a value is
// two samples if the format is PAIRS. The middle bin of a HALF spectrum comes twice.
#if HAS_SOURCE_HOOK
INLINE void source_hook(const fft_pass* pass, const cursor* lines, int line, clane* values, int count,
                        int first, int step);
#endif
#if HAS_DEST_HOOK
INLINE void dest_hook(const fft_pass* pass, const cursor* lines, int line, clane* values, int count,
                      int first, int step);
#endif

// Ends a pass that has a transform. All work-items call it, so it may hold barriers, after the first of which
// `memory` has room for GROUP_SIZE reals. `*pass->tally` is the work-item's own: 0 plus what other hooks
// added.
#if HAS_GROUP_HOOK
INLINE void group_hook(const fft_pass* pass, local real* memory);
#endif

// Reals of the destination's buffer: LANES neighbours from `index` on, or only that one, in every lane.
typedef struct {
  long index;
  bool is_single;
} real_run;

// For arrays that are laid out like the destination.
INLINE lane load_run(global const real* array, real_run run) {
  return run.is_single ? (lane)array[run.index] : LOAD_LANE(array + run.index);
}

INLINE void store_run(lane value, global real* array, real_run run) {
  const lane_values values = {value};
  if (run.is_single) {
    array[run.index] = values.each[0];
  } else {
    STORE_LANE(value, array + run.index);
  }
}

// What to write instead of `value` to a real destination. It sees samples that exist, in the order of memory,
// so on a CPU it reaches other arrays much faster than dest_hook() does.
#if HAS_REAL_HOOK
INLINE lane real_hook(const fft_pass* pass, real_run run, lane value);
#endif

INLINE lane hooked_lane(const fft_pass* pass, global const real* out, lane value) {
#if HAS_REAL_HOOK
  return real_hook(pass, (real_run){out - pass->dest, false}, value);
#else
  return value;
#endif
}

INLINE dest_element hooked_sample(const fft_pass* pass, global const dest_element* out, dest_element value) {
#if HAS_REAL_HOOK
  const lane_values values = {real_hook(pass, (real_run){out - pass->dest, true}, value)};
  return values.each[0];
#else
  return value;
#endif
}
