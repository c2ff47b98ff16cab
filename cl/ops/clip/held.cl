// The start of a lane, which a team reads once and holds for all rounds: HELD_BATCHES batches a member.
// With HAS_TAIL the lane goes on beyond them.
#pragma once

#include "ops/clip/guess.cl"

#define HELD_VALUES (HELD_BATCHES * BATCH)

#if HOLDS_IN_REGISTERS

#define HELD_SPACE private
#define FOR_EACH_HELD(i, samples) UNROLLED (i, HELD_VALUES)
#define GUESSED_FROM(i, samples) ((i) * (HELD_BATCHES > 1 ? HELD_VALUES - BATCH : BATCH) / GUESS_VALUES)

// The host makes HELD_BATCHES just enough, so only the last batch can reach past the end.
#define CERTAIN_VALUES (HAS_TAIL ? HELD_VALUES : HELD_VALUES - BATCH)

typedef PASTE(REAL, 4) real4;

INLINE bool is_row_of_fours(const Samples* samples) {
  return !(TEAMS_INTERLEAVE || MASKED || SCALED) && samples->stride == 1 && samples->length % 4 == 0 &&
         (size_t)samples->values % sizeof(real4) == 0;
}

INLINE void load_fours(lane* held, const Samples* samples) {
  global const real4* fours = (global const real4*)samples->values + team_member();
  UNROLLED (i, HELD_VALUES / 4) {
    real4 four = {NAN, NAN, NAN, NAN};
    if (4 * i < CERTAIN_VALUES || i * TEAM_SIZE < samples->length / 4 - team_member())
      four = fours[i * TEAM_SIZE];
    held[4 * i] = four.x;
    held[4 * i + 1] = four.y;
    held[4 * i + 2] = four.z;
    held[4 * i + 3] = four.w;
  }
}

// The last two branches differ only in what the compiler knows, which saves arithmetic on addresses.
INLINE void hold(lane* held, const Samples* samples) {
  const Picks picks = share_from(0, CERTAIN_VALUES);
  Samples usual = *samples;
  usual.stride = TEAMS_INTERLEAVE ? (int)samples->stride : 1;
  if (is_row_of_fours(samples)) {
    load_fours(held, samples);
  } else if (TEAMS_INTERLEAVE ? (ulong)samples->stride <= INT_MAX : samples->stride == 1) {
    load_picks(held, HELD_VALUES, &usual, picks);
  } else {
    load_picks(held, HELD_VALUES, samples, picks);
  }
  clean(held, HELD_VALUES, samples, picks);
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

// No held value is lower. It is worth a look only in lanes taken about zero, such as counts with a long tail.
INLINE lane floor_of_held(const lane* held, Frame frame) {
  if (TEAM_SIZE == 1 || any_in_warp(frame.centre != 0)) return -INFINITY;
  REAL_SIZED_INT bits = 0;
  UNROLLED (i, HELD_VALUES) bits |= PASTE(as_, REAL_SIZED_INT)(held[i]);
  return bits < 0 ? -INFINITY : 0;
}

// One comparison a value is enough while the window is symmetric or nothing lies below it.
INLINE LongSum sum_held(const lane* held, const Samples* samples, Bounds window, lane least) {
  const bool needs_both_ends = (least < window.low) & (window.low != -window.high);
  const LongSum sum = {
      any_in_warp(needs_both_ends) ? sum_registers(held, window, false) : sum_registers(held, window, true),
      0, 0};
  return sum;
}

#else

// A group of one item, whose local memory is a CPU's cache. One program serves all lengths.
#define HELD_SPACE local
#define HELD_LENGTH(samples) SMALLER((samples)->length, HELD_VALUES)
#define FOR_EACH_HELD(i, samples) \
  ROLLED                          \
  for (int i = 0; i < HELD_LENGTH(samples); ++i)
#define GUESSED_FROM(i, samples) ((i)*HELD_LENGTH(samples) / GUESS_VALUES)

INLINE void hold(local lane* held, const Samples* samples) {
  for (int first = 0; first < HELD_LENGTH(samples); first += BATCH) {
    lane batch[BATCH];
    load_batch(batch, samples, first);
    UNROLLED (i, BATCH) held[first + i] = batch[i];
  }
}

INLINE lane floor_of_held(local const lane* held, Frame frame) { return -INFINITY; }

INLINE LongSum sum_held(local const lane* held, const Samples* samples, Bounds window, lane least) {
  LongSum sum = {no_sums(), 0, 0};
  for (int first = 0; first < HELD_LENGTH(samples); first += 2 * BATCH) {
    Triple sums = no_sums();
    ROLLED
    for (int i = first; i < SMALLER(first + 2 * BATCH, HELD_LENGTH(samples)); ++i)
      sums = add_deviation(sums, held[i], is_within(held[i], window));
    add_to_long_sum(&sum, sums);
  }
  return sum;
}

#endif

// The first member's guess, unless most take zero. One lane with a bad guess can hold up a whole launch.
INLINE lane guess_held_centre(local TeamMemory* team, HELD_SPACE const lane* held, const Samples* samples) {
  lane few[GUESS_VALUES];
  UNROLLED (i, GUESS_VALUES) few[i] = held[GUESSED_FROM(i, samples)];
  const lane guess = guess_centre(few);
  const Triple vote = {team_member() == 0 ? guess : 0, guess != 0 ? (lane)1 : 0, 0};
  const Triple votes = team_sum(team, vote);
  return TEAM_SIZE == 1 || 2 * votes.y > TEAM_SIZE ? votes.x : 0;
}

INLINE void subtract_from_held(HELD_SPACE lane* held, const Samples* samples, lane amount) {
  if (TEAM_SIZE > 1 && !any_in_warp(ANY_LANE(amount != 0))) return;
  FOR_EACH_HELD (i, samples) held[i] -= amount;
}
