// The pointwise steps of deconvolution.
#include "ops/sweep.cl"
#include "signal/lucy_step.cl"

// Lane i of the stretch that starts at x.
#define SWEPT(view) SWEPT_ROW(view, sweep) + (x + i * sweep.step) * CK_X_STRIDE(view), CK_X_STRIDE(view)
#define LOAD_SWEPT(view) load_slots(SWEPT(view), 0, sweep.end - x - i * sweep.step)
#define STORE_SWEPT(value, view) store_slots(value, SWEPT(view), sweep.end - x - i * sweep.step)

// `counts` is 1 where a sample is finite. `findings` says whether any is negative, and whether any is not
// finite.
kernel void lucy_start(CK_VIEW(const real, input), CK_VIEW(real, data), CK_VIEW(real, counts),
                       CK_VIEW(real, estimate), global int* findings) {
  const Sweep sweep = start_sweep(input_layout, get_local_size(0));
  lane lowest = 0, gaps = 0;
  FOR_EACH_STRETCH (x, sweep) {
    lane samples[STEPS];
    UNROLLED (i, STEPS) samples[i] = LOAD_SWEPT(input);
    UNROLLED (i, STEPS) {
      const lane count = is_finite(samples[i]) ? (lane)1 : (lane)0;
      const lane value = count > 0 ? samples[i] : (lane)0;
      lowest = value < lowest ? value : lowest;
      gaps += 1 - count;
      STORE_SWEPT(value, data);
      STORE_SWEPT(count, counts);
      STORE_SWEPT((lane)1, estimate);
    }
  }
  if (ANY_LANE(lowest < 0)) findings[0] = 1;
  if (ANY_LANE(gaps > 0)) findings[1] = 1;
}

// For a convolution that takes no hook. `weights` may be left out.
kernel void lucy_step(CK_VIEW(const real, convolved), CK_VIEW(const real, operand),
                      CK_VIEW(const real, weights), CK_VIEW(real, out), int divides, real share, real least) {
  const Sweep sweep = start_sweep(out_layout, get_local_size(0));
  FOR_EACH_STRETCH (x, sweep) {
    lane values[STEPS], operands[STEPS];
    UNROLLED (i, STEPS) {
      values[i] = LOAD_SWEPT(convolved);
      operands[i] = LOAD_SWEPT(operand);
    }
    if (weights)
      UNROLLED (i, STEPS) values[i] *= LOAD_SWEPT(weights);
    UNROLLED (i, STEPS) STORE_SWEPT(lucy_result(operands[i], values[i], divides, share, least), out);
  }
}

// `values` times `gain` where `data` is finite.
kernel void fill_gaps(CK_VIEW(const real, data), CK_VIEW(const real, values), CK_VIEW(real, out), real gain,
                      real filling) {
  const Sweep sweep = start_sweep(out_layout, get_local_size(0));
  FOR_EACH_STRETCH (x, sweep) {
    lane samples[STEPS], scaled[STEPS];
    UNROLLED (i, STEPS) {
      samples[i] = LOAD_SWEPT(data);
      scaled[i] = gain * LOAD_SWEPT(values);
    }
    UNROLLED (i, STEPS) STORE_SWEPT(is_finite(samples[i]) ? scaled[i] : (lane)filling, out);
  }
}
