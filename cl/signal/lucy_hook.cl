// The steps of lucy_step.cl as a convolution stores its result. One program serves both.
#include "fft/hooks.cl"
#include "signal/lucy_step.cl"

INLINE lane real_hook(const fft_pass* pass, real_run run, lane value) {
  const lane operand = load_run(pass->hook_buffers[0], run);
  if (pass->hook->integers[0]) return lucy_ratio(operand, value, pass->hook->reals[0], pass->hook->reals[1]);
  global const real* weights = pass->hook_buffers[1];
  return lucy_product(operand, weights ? value * load_run(weights, run) : value);
}
