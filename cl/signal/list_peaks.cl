// Lists the samples that equal their maximum and exceed a threshold, in any order. `count` also counts those
// for which there is no room.
#include "ops/sweep.cl"

kernel void list_peaks(CK_VIEW(const real, image), CK_VIEW(const real, maxima), real threshold,
                       global uint* count, uint room, global uint* indices, global real* values) {
  const Sweep sweep = start_sweep(image_layout, get_local_size(0));
  global const real* image_row = SWEPT_ROW(image, sweep);
  global const real* maxima_row = SWEPT_ROW(maxima, sweep);
  const long row = (sweep.at[0] * CK_DEPTH(image) + sweep.at[1]) * CK_HEIGHT(image) + sweep.at[2];
  FOR_EACH_STRETCH (first, sweep) {
    lane here[STEPS];
    lane largest[STEPS];
    UNROLLED (i, STEPS) {
      const long x = first + i * sweep.step;
      here[i] = load_slots(image_row + x * CK_X_STRIDE(image), CK_X_STRIDE(image), 0, sweep.end - x);
      largest[i] = load_slots(maxima_row + x * CK_X_STRIDE(maxima), CK_X_STRIDE(maxima), 0, sweep.end - x);
    }
    UNROLLED (i, STEPS) {
      const long x = first + i * sweep.step;
      const lane_mask is_peak = slots_below(sweep.end - x) && here[i] == largest[i] && here[i] > threshold;
      if (!ANY_LANE(is_peak)) continue;
      const lane_values peaks = {is_peak ? here[i] : (lane)-INFINITY};
      for (int slot = 0; slot < LANES; ++slot) {
        if (peaks.each[slot] == -INFINITY) continue;
        const uint place = atomic_inc(count);
        if (place >= room) continue;
        indices[place] = row * CK_WIDTH(image) + x + slot;
        values[place] = peaks.each[slot];
      }
    }
  }
}
