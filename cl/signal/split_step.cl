// What the two hooked passes of the split-step solver share.
//
// The host enqueues identical rounds, each of which applies the linear half step L once. The pass in time,
// nonlinear_step.cl, receives L of what it sent a round earlier and sends the next field. The pass in
// frequency, linear_step.cl, applies L and decides what each pulse does in the next round.
//
// Whether an iterate has converged is known only after the pass that receives it, which must already send
// either the iterate, to begin the next step, or its successor's nonlinear term. So it guesses that a step
// takes as many iterations as the last. A wrong guess costs a round, and changes no result.
#pragma once

#include "fft/hooks.cl"

// What a pulse does in a round: any of these, or with none it only sends the nonlinear term.
#define LOADS 1          // The caller's field becomes the iterate.
#define TAKES_HALF 2     // What arrives is L u, and begins a step.
#define TAKES_ITERATE 4  // What arrives is the next iterate.
#define SENDS_ITERATE 8
#define RECORDS 16  // The iterate has ended a step, and its power goes into the history.
#define STORES 32   // It goes into the caller's field.
#define HAS_FINISHED 64
#define HAS_FAILED 128

// PulseState of lib/signal/propagation.cpp.
typedef struct {
  long field_offset;
  long history_offset;
  int action;
  int steps_done;
  int iterations;  // In this step.
  int guess;
  real energy;  // At z = 0; negative until it is known.
  real change;  // In the last iteration.
} pulse_state;

INLINE global pulse_state* own_state(const fft_pass* pass) {
  return (global pulse_state*)pass->hook_buffers[0] + pass->line[2];
}

// After the states, each work-group of the pass in time has a place for its share of the change.
INLINE global real* shares_of_change(const fft_pass* pass, int groups) {
  global pulse_state* end = (global pulse_state*)pass->hook_buffers[0] + pass->job->count[2];
  return (global real*)end + (long)pass->line[2] * groups;
}

// The sum of all work-items' values, in the first of them. All must call this.
INLINE real group_total(local real* memory, real value) {
#if GROUP_SIZE > 1
  const int item = get_local_id(0);
  const int adders = 16;
  barrier(CLK_LOCAL_MEM_FENCE);
  memory[item] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < adders) {
    for (int i = item + adders; i < GROUP_SIZE; i += adders) value += memory[i];
    memory[item] = value;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item == 0) {
    for (int i = 1; i < adders && i < GROUP_SIZE; ++i) value += memory[i];
  }
#endif
  return value;
}
