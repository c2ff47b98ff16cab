// The split-step solver's pass in frequency: see split_step.cl.
#pragma once

#include "fft/shuffles.cl"
#include "signal/split_step.cl"

#define TIME_GROUPS pass->hook->integers[0]
#define STEPS pass->hook->integers[1]
#define MAX_ITERATIONS pass->hook->integers[2]
#define TOLERANCE pass->hook->reals[0]

// Buffer 1 is the half step's factor, as [line / LANES][bin][line % LANES].
INLINE void middle_hook(const fft_pass* pass, clane* values, int count, int line, int first_bin, int bin_step,
                        int first_entry, int entry_step, int length) {
  global const real2* factors = pass->hook_buffers[1];
  factors += (long)(pass->line[3] + line) * length + first_bin * LANES;
  UNROLLED (i, count) {
#if LANES == 1
    const clane factor = spread(factors[i * bin_step]);
#else
    global const real* parts = (global const real*)(factors + i * bin_step * LANES);
    const clane factor = split_parts(LOAD_LANE(parts), LOAD_LANE(parts + LANES));
#endif
    values[i] = times(values[i], factor);
  }
}

INLINE int next_iteration(const pulse_state* state) {
  return TAKES_ITERATE | (state->iterations + 1 == state->guess ? SENDS_ITERATE : 0);
}

INLINE int after_iteration(const fft_pass* pass, pulse_state* state, real change) {
  const bool sent_iterate = state->action & SENDS_ITERATE;
  state->change = change;
  ++state->iterations;
  if (change < TOLERANCE * state->energy || change == 0) {
    state->guess = state->iterations;
    state->iterations = 0;
    return RECORDS | (++state->steps_done == STEPS ? STORES : sent_iterate ? TAKES_HALF : SENDS_ITERATE);
  }
  if (state->iterations == MAX_ITERATIONS || !(change < (real)INFINITY)) return HAS_FAILED;
  return sent_iterate ? 0 : next_iteration(state);
}

INLINE int next_action(const fft_pass* pass, pulse_state* state, real change) {
  const int action = state->action;
  if (action & HAS_FAILED) return HAS_FAILED;
  if (action & (STORES | HAS_FINISHED)) return HAS_FINISHED;
  if (action & TAKES_ITERATE) return after_iteration(pass, state, change);
  if (state->energy < 0) state->energy = change;
  if (!(state->energy < (real)INFINITY)) return HAS_FAILED;
  return action & SENDS_ITERATE ? TAKES_HALF : next_iteration(state);
}

// The first work-group of each pulse decides for it.
INLINE void group_hook(const fft_pass* pass, local real* memory) {
  const bool decides = pass->line[3] == 0;
  pulse_state state = {0};
  if (decides && get_local_id(0) == 0) state = *own_state(pass);
  global const real* shares = shares_of_change(pass, TIME_GROUPS);
  real change = 0;
  for (int i = get_local_id(0); decides && i < TIME_GROUPS; i += GROUP_SIZE) change += shares[i];
  change = group_total(memory, change);
  if (decides && get_local_id(0) == 0) {
    state.action = next_action(pass, &state, change);
    *own_state(pass) = state;
  }
}
