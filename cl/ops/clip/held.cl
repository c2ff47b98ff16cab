// The start of a lane, which a team reads once and holds for all rounds: HELD_BATCHES batches a member.
// With HAS_TAIL the lane goes on beyond them.
#pragma once

#include "ops/clip/guess.cl"

#define HELD_VALUES (HELD_BATCHES * BATCH)

#if HOLDS_IN_REGISTERS

#define HELD_SPACE private
#define FOR_EACH_HELD(i, samples) UNROLLED (i, HELD_VALUES)
#define GUESSED_FROM(i, samples) ((i) * (HELD_BATCHES > 1 ? HELD_VALUES - BATCH / 2 : BATCH) / GUESS_VALUES)

// The host makes HELD_BATCHES just enough, so only the last batch can reach past the end. The branches
// differ only in what the compiler knows, which saves arithmetic on addresses.
INLINE void hold(lane* held, const Samples* samples) {
  const Picks picks = share_from(0, HAS_TAIL ? HELD_VALUES : HELD_VALUES - BATCH);
  if (!TEAMS_INTERLEAVE && samples->stride == 1) {
    Samples dense = *samples;
    dense.stride = 1;
    LOAD_STORED(held, HELD_VALUES, &dense, picks);
  } else {
    LOAD_STORED(held, HELD_VALUES, samples, picks);
  }
  CLEAN(held, HELD_VALUES, samples, picks);
}

// Summed in pairs of batches, which are too few to need compensation.
INLINE Triple sum_registers(const lane* held, Bounds window, bool tests_size_only) {
  Triple total = no_sums();
  UNROLLED (pair, (HELD_BATCHES + 1) / 2) {
    Triple sums = {total.x, 0, 0};
    UNROLLED (i, 2 * BATCH) {
      if (2 * BATCH * pair + i >= HELD_VALUES) continue;
      const lane deviation = held[2 * BATCH * pair + i];
      sums = add_deviation(sums, deviation,
                           tests_size_only ? fabs(deviation) <= window.high : is_within(deviation, window));
    }
    total.x = sums.x;
    total.y = pair == 0 ? sums.y : total.y + sums.y;
    total.z = pair == 0 ? sums.z : total.z + sums.z;
  }
  return total;
}

// Worth knowing only for lanes taken about zero, such as counts with a long tail.
INLINE lane least_deviation(const lane* held, Frame frame) {
  if (TEAM_SIZE == 1 || any_in_warp(frame.centre != 0)) return -INFINITY;
  lane least[2] = {INFINITY, INFINITY};
  UNROLLED (i, HELD_VALUES) least[i % 2] = fmin(least[i % 2], held[i]);
  return fmin(least[0], least[1]);
}

// One comparison a value is enough while the window is symmetric or nothing lies below it.
INLINE LongSum sum_held(const lane* held, const Samples* samples, Bounds window, lane least) {
  const bool needs_both_ends = window.low != -window.high && least < fmax(window.low, -window.high);
  const LongSum sum = {
      any_in_warp(needs_both_ends) ? sum_registers(held, window, false) : sum_registers(held, window, true),
      0, 0};
  return sum;
}

#else

// A group of one item, whose local memory is a CPU's cache. One program serves all lengths.
#define HELD_SPACE local
#define HELD_LENGTH(samples) SMALLER((samples)->length, HELD_VALUES)
#define FOR_EACH_HELD(i, samples) LOOPED (i, 0, HELD_LENGTH(samples))
#define GUESSED_FROM(i, samples) ((i)*HELD_LENGTH(samples) / GUESS_VALUES)

INLINE void hold(local lane* held, const Samples* samples) {
  for (int first = 0; first < HELD_LENGTH(samples); first += BATCH) {
    lane batch[BATCH];
    load_batch(batch, samples, first);
    UNROLLED (i, BATCH) held[first + i] = batch[i];
  }
}

INLINE lane least_deviation(local const lane* held, Frame frame) { return -INFINITY; }

INLINE LongSum sum_held(local const lane* held, const Samples* samples, Bounds window, lane least) {
  LongSum sum = {no_sums(), 0, 0};
  for (int first = 0; first < HELD_LENGTH(samples); first += 2 * BATCH) {
    Triple sums = no_sums();
    LOOPED (i, first, SMALLER(first + 2 * BATCH, HELD_LENGTH(samples)))
      sums = add_deviation(sums, held[i], is_within(held[i], window));
    add_to_long_sum(&sum, sums);
  }
  return sum;
}

#endif

// Returns the frame, which it guesses from the first member's values.
INLINE Frame hold_deviations(local TeamMemory* team, HELD_SPACE lane* held, const Samples* samples) {
  hold(held, samples);
  lane few[GUESS_VALUES];
  UNROLLED (i, GUESS_VALUES) few[i] = held[GUESSED_FROM(i, samples)];
  const Triple guess = {team_member() == 0 ? guess_centre(few) : 0, 0, 0};
  const lane centre = team_sum(team, guess).x;
  if (TEAM_SIZE == 1 || any_in_warp(ANY_LANE(centre != 0))) {
    FOR_EACH_HELD (i, samples) held[i] -= centre;
  }
  return frame_about(centre);
}
