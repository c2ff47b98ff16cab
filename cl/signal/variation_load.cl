// Copies the input into rows of whole lanes, with zeros after its `width`, and notes values that are no use.
#include "ops/sweep.cl"

// `faults` has a flag for values that are not finite, and one for those beyond `limit`.
kernel void variation_load(CK_VIEW(real, padded), CK_VIEW(const real, input), real limit,
                           global int* faults) {
  const Sweep sweep = start_sweep(padded_layout, get_local_size(0));
  global const real* from = SWEPT_ROW(input, sweep);
  global real* to = SWEPT_ROW(padded, sweep);
  const long end = sweep.end < CK_WIDTH(input) ? sweep.end : CK_WIDTH(input);
  FOR_EACH_STRETCH (first, sweep) {
    lane values[STEPS];
    UNROLLED (i, STEPS) {
      const long x = first + i * sweep.step;
      values[i] = load_slots(from + x * CK_X_STRIDE(input), CK_X_STRIDE(input), 0, end - x);
    }
    UNROLLED (i, STEPS) {
      const long x = first + i * sweep.step;
      store_slots(values[i], to + x, 1, sweep.end - x);
      if (ANY_LANE(!(values[i] <= limit && values[i] >= -limit)))
        atomic_or(faults + (ANY_LANE(!is_finite(values[i])) ? 0 : 1), 1);
    }
  }
}
