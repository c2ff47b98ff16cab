// The pointwise steps of deconvolution.
#include "ops/sweep.cl"
#include "signal/lucy_step.cl"

#define SWEPT(view, x) SWEPT_ROW(view, sweep) + (x)*CK_X_STRIDE(view), CK_X_STRIDE(view)
#define LOAD_SWEPT(view, x) load_slots(SWEPT(view, x), 0, sweep.end - (x))
#define STORE_SWEPT(value, view, x) store_slots(value, SWEPT(view, x), sweep.end - (x))

// `counts` is 1 where a sample is finite. `findings` says whether any is negative, and whether any is not
// finite.
kernel void lucy_start(CK_VIEW(const real, input), CK_VIEW(real, data), CK_VIEW(real, counts),
                       CK_VIEW(real, estimate), global int* findings) {
  const Sweep sweep = start_sweep(input_layout, get_local_size(0));
  lane lowest = 0, gaps = 0;
  FOR_EACH_STRETCH (x, sweep) {
    const lane sample = LOAD_SWEPT(input, x);
    const lane value = is_finite(sample) ? sample : (lane)0;
    lowest = value < lowest ? value : lowest;
    gaps = is_finite(sample) ? gaps : (lane)1;
    STORE_SWEPT(value, data, x);
    STORE_SWEPT(is_finite(sample) ? (lane)1 : (lane)0, counts, x);
    STORE_SWEPT((lane)1, estimate, x);
  }
  if (ANY_LANE(lowest < 0)) findings[0] = 1;
  if (ANY_LANE(gaps > 0)) findings[1] = 1;
}

// For a convolution that takes no hook. `weights` may be left out.
kernel void lucy_step(CK_VIEW(const real, convolved), CK_VIEW(const real, operand),
                      CK_VIEW(const real, weights), CK_VIEW(real, out), int divides, real share, real least) {
  const Sweep sweep = start_sweep(out_layout, get_local_size(0));
  FOR_EACH_STRETCH (x, sweep) {
    const lane value = LOAD_SWEPT(convolved, x), other = LOAD_SWEPT(operand, x);
    const lane result = divides ? lucy_ratio(other, value, share, least)
                                : lucy_product(other, weights ? value * LOAD_SWEPT(weights, x) : value);
    STORE_SWEPT(result, out, x);
  }
}

// `values` times `gain` where `data` is finite.
kernel void fill_gaps(CK_VIEW(const real, data), CK_VIEW(const real, values), CK_VIEW(real, out), real gain,
                      real filling) {
  const Sweep sweep = start_sweep(out_layout, get_local_size(0));
  FOR_EACH_STRETCH (x, sweep) {
    const lane value = gain * LOAD_SWEPT(values, x);
    STORE_SWEPT(is_finite(LOAD_SWEPT(data, x)) ? value : (lane)filling, out, x);
  }
}
