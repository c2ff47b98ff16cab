// Marks cells as the inverse transform's last pass writes them, for a threshold that is known beforehand.

#include "cosmo/trigger.cl"
#include "fft/hooks.cl"

INLINE lane real_hook(const fft_pass* pass, real_run run, lane value) {
  global real* reach = (global real*)pass->hook_buffers[0] + pass->hook->integers[1];
  const bool paints = pass->hook->integers[2];
  const real threshold = pass->hook->reals[1], own_reach = pass->hook->reals[2];
  const lane_mask triggers = value >= threshold;
  if (ANY_LANE(triggers))
    store_run(marked(NEEDS_OLD_REACH(paints) ? load_run(reach, run) : 0, triggers, own_reach), reach, run);
  return value;
}
