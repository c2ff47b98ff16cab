// The split-step solver's pass in time: see split_step.cl. Bin q of line l is sample q * lines + l.
#pragma once

#include "runtime/sums.cl"
#include "signal/split_step.cl"

#define FIELD ((global real2*)pass->hook_buffers[2])
#define HISTORY ((global real*)pass->hook_buffers[3])  // Or null.
#define SAMPLES_A_PULSE pass->hook->integers[0]
#define FIELD_STRIDE pass->hook->integers[1]
#define HISTORY_STEP_STRIDE pass->hook->integers[2]
#define HISTORY_STRIDE pass->hook->integers[3]
#define PHASE_A_POWER pass->hook->reals[0]

// What a work-group keeps between rounds, in buffer 1.
#define ENTRIES (SLOTS * LENGTH)
#define KEPT_LANES (6 * ENTRIES)  // The iterate, L u, and |u|^2 with room to keep the next group aligned.

INLINE int own_group(const fft_pass* pass) { return pass->line[3] / (SLOTS * LANES); }

// Where LANES neighbouring samples lie in the pulse, and how many of them exist.
typedef struct {
  int first;
  int count;
} sample_run;

INLINE sample_run samples_at(const fft_pass* pass, int line, int bin) {
  const int lines = pass->job->count[3];
  const int own = pass->line[3] + line;
  const int first = bin * lines + own;
  return (sample_run){first, min(min((int)SAMPLES_A_PULSE - first, lines - own), LANES)};
}

INLINE clane without_padding(clane value, sample_run run) {
  const lane_mask exists = lane_numbers() < (real)run.count;
  return make_complex(exists ? value.re : 0, exists ? value.im : 0);
}

// The rare traffic with the caller's arrays, in a loop of its own that keeps the kernel short.
INLINE void exchange(const fft_pass* pass, int action, sample_run run, global clane* iterate) {
  global real2* field = FIELD + own_state(pass)->field_offset + run.first * FIELD_STRIDE;
  global real* parts = (global real*)iterate;
  ROLLED
  for (int i = 0; i < LANES; ++i) {
    if (action & LOADS) {
      const real2 value = i < run.count ? field[i * FIELD_STRIDE] : (real2)0;
      parts[i] = value.x;
      parts[LANES + i] = value.y;
    } else if (i < run.count) {
      field[i * FIELD_STRIDE] = (real2)(parts[i], parts[LANES + i]);
    }
  }
}

INLINE void record(const fft_pass* pass, global real* row, sample_run run, lane power) {
  const lane_values powers = {power};
  if (LANES > 1 && run.count == LANES && HISTORY_STRIDE == 1) {
    STORE_LANE(power, row + run.first);
  } else {
    for (int i = 0; i < run.count; ++i) row[(run.first + i) * HISTORY_STRIDE] = powers.each[i];
  }
}

INLINE void middle_hook(const fft_pass* pass, clane* values, int count, int line, int first_bin, int bin_step,
                        int first_entry, int entry_step, int length) {
#define RUN(i) samples_at(pass, line, first_bin + (i)*bin_step)
  global const pulse_state* state = own_state(pass);
  const int action = state->action;
  const long group = (long)pass->line[2] * get_num_groups(0) + own_group(pass);
  global lane* kept = (global lane*)pass->hook_buffers[1] + group * KEPT_LANES;
  global clane* iterates = (global clane*)kept + first_entry;
  global clane* halves = iterates + ENTRIES;
  global lane* powers = kept + 4 * ENTRIES + first_entry;

  if (action & (LOADS | STORES)) {
    ROLLED
    for (int i = 0; i < count; ++i) exchange(pass, action, RUN(i), iterates + i * entry_step);
  }
  clane iterate[MAX_RADIX];
  UNROLLED (i, count) iterate[i] = iterates[i * entry_step];
  if (action & RECORDS && HISTORY) {
    global real* row = HISTORY + state->history_offset + (state->steps_done - 1) * HISTORY_STEP_STRIDE;
    UNROLLED (i, count) record(pass, row, RUN(i), squared_modulus(iterate[i]));
  }
  UNROLLED (i, count) values[i] = action & LOADS ? make_complex(0, 0) : without_padding(values[i], RUN(i));
#undef RUN

  // The change from nothing to the field is its energy.
  if (action & (LOADS | TAKES_ITERATE))
    UNROLLED (i, count) *pass->tally += squared_modulus(minus(values[i], iterate[i]));
  if (action & TAKES_ITERATE)
    UNROLLED (i, count) iterates[i * entry_step] = iterate[i] = values[i];
  if (action & (SENDS_ITERATE | STORES | HAS_FINISHED | HAS_FAILED)) {
    UNROLLED (i, count) values[i] = iterate[i];
    return;
  }

  lane power[MAX_RADIX];
  if (action & TAKES_HALF) {
    UNROLLED (i, count) halves[i * entry_step] = values[i];
    UNROLLED (i, count) powers[i * entry_step] = power[i] = squared_modulus(iterate[i]);
  } else {
    UNROLLED (i, count) values[i] = halves[i * entry_step];
    UNROLLED (i, count) power[i] = powers[i * entry_step];
  }
  UNROLLED (i, count) {
    lane cosine;
    const lane sine = sincos(PHASE_A_POWER * (power[i] + squared_modulus(iterate[i])), &cosine);
    values[i] = times(values[i], make_complex(cosine, sine));
  }
}

INLINE void group_hook(const fft_pass* pass, local real* memory) {
  const real change = group_total(memory, sum_of_slots(*pass->tally));
  if (get_local_id(0) == 0) shares_of_change(pass, get_num_groups(0))[own_group(pass)] = change;
}
