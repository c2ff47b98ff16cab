// The steps of lucy_step.cl as a convolution stores its result. One program serves both.
#include "fft/hooks.cl"
#include "signal/lucy_step.cl"

INLINE lane finished(const fft_pass* pass, lane operand, lane convolved) {
  return lucy_result(operand, convolved, pass->hook->integers[0], pass->hook->reals[0], pass->hook->reals[1]);
}

#if HAS_REAL_HOOK

INLINE lane real_hook(const fft_pass* pass, real_run run, lane value) {
  global const real* weights = pass->hook_buffers[1];
  return finished(pass, load_run(pass->hook_buffers[0], run),
                  weights ? value * load_run(weights, run) : value);
}

#else

// The samples of `array` that value n of the line will be stored over.
INLINE clane beside(const fft_pass* pass, global const real* array, const cursor* line, int n) {
  const long stride = pass->job->dest.sample_stride;
  const int sample = n * DEST_SAMPLES;
  global const real* at = array + line->address + sample * stride;
  return make_complex(has_sample(line, sample) ? *at : 0,
                      DEST_SAMPLES == 2 && has_sample(line, sample + 1) ? at[stride] : 0);
}

// A GPU must have all its loads under way before the first store, which might alias them.
INLINE void dest_hook(const fft_pass* pass, const cursor* lines, int line, clane* values, int count,
                      int first, int step) {
  if (pass->hook_buffers[1]) {
    UNROLLED (i, count) {
      const clane weight = beside(pass, pass->hook_buffers[1], lines, first + i * step);
      values[i] = make_complex(values[i].re * weight.re, values[i].im * weight.im);
    }
  }
  clane operands[MAX_RADIX];
  UNROLLED (i, count) operands[i] = beside(pass, pass->hook_buffers[0], lines, first + i * step);
  UNROLLED (i, count)
    values[i] = make_complex(finished(pass, operands[i].re, values[i].re),
                             finished(pass, operands[i].im, values[i].im));
}

#endif
