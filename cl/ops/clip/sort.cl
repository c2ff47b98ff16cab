// Sorts each lane into local memory, with invalid values last, as infinities. Members sort runs of RUN
// values in registers by SORTING_NETWORK. If a lane has more than one, RUN is a power of two and the team
// merges them bitonically. There is room for CAPACITY values a lane, a multiple of TEAM_RUN.
#pragma once

#include "ops/clip/samples.cl"

#define TEAM_RUN (TEAM_SIZE * RUN)

// Teams take turns in memory, and a gap after each run puts the members of one in different banks.
#define RUN_PITCH (RUN + (TEAM_SIZE > 1))
#define SORTED_VALUES (CAPACITY / RUN * RUN_PITCH * TEAMS)

typedef struct {
  local lane* values;
  int length;  // With the infinities that fill the last runs.
} Sorted;

INLINE local lane* sorted_at(Sorted sorted, uint index) {
  return sorted.values + (index + index / RUN * (RUN_PITCH - RUN)) * TEAMS;
}

// Of two numbers that are not NaN, in one instruction on either kind of device.
#if LANES == 1
INLINE lane lesser(lane a, lane b) { return fmin(a, b); }
INLINE lane greater(lane a, lane b) { return fmax(a, b); }
#else
INLINE lane lesser(lane a, lane b) { return a < b ? a : b; }
INLINE lane greater(lane a, lane b) { return a > b ? a : b; }
#endif

#define PUT_IN_ORDER(a, b)            \
  {                                   \
    const lane first = a, second = b; \
    a = lesser(first, second);        \
    b = greater(first, second);       \
  }
#define ORDER(i, j) PUT_IN_ORDER(run[i], run[j])

INLINE void wait_for_team(void) {
  if (TEAM_SIZE > 1) barrier(CLK_LOCAL_MEM_FENCE);
}

#define FOR_EACH_RUN(start, sorted) \
  for (int start = team_member() * RUN; start < sorted.length; start += TEAM_RUN)

INLINE void sort_runs(Sorted sorted, const Samples* samples) {
  FOR_EACH_RUN (start, sorted) {
    const int first = start - team_member() * RUN;
    lane run[RUN];
    if (RUN == BATCH) {
      load_batch(run, samples, first);
    } else {
      const Picks picks = share_from(first, CAPACITY == RUN ? RUN - BATCH : 0);
      load_picks(run, RUN, samples, picks);
      clean(run, RUN, samples, picks);
    }
    UNROLLED (i, RUN) run[i] = fabs(run[i]) <= LARGEST ? run[i] : INFINITY;
    SORTING_NETWORK
    local lane* stored = sorted_at(sorted, start);
    UNROLLED (i, RUN) stored[i * TEAMS] = run[i];
  }
}

// Orders each value with the one `distance` later, or with its mirror image in a block of twice that size.
// The lesser always goes first, so partners past the end count as infinite and need no storage.
INLINE void order_across_runs(Sorted sorted, int distance, bool mirrors) {
  for (int pair = team_member() * (RUN / 2);; pair += TEAM_RUN / 2) {
    const int index = 2 * pair - (pair & (distance - 1));
    const int partner = mirrors ? index ^ (2 * distance - 1) : index + distance;
    if (index >= sorted.length) break;
    if (partner >= sorted.length) continue;
    local lane* earlier = sorted_at(sorted, index);
    local lane* later = sorted_at(sorted, partner);
    UNROLLED (i, RUN / 2) PUT_IN_ORDER(earlier[i * TEAMS], later[(mirrors ? -i : i) * TEAMS])
  }
}

INLINE void order_within_runs(Sorted sorted) {
  FOR_EACH_RUN (start, sorted) {
    local lane* stored = sorted_at(sorted, start);
    lane run[RUN];
    UNROLLED (i, RUN) run[i] = stored[i * TEAMS];
    UNROLLED (level, 5) {
      const int distance = RUN / 2 >> level;
      UNROLLED (i, RUN) {
        if (i & distance) ORDER(i - distance, i)
      }
    }
    UNROLLED (i, RUN) stored[i * TEAMS] = run[i];
  }
}

INLINE Sorted sort_lanes(local lane* memory, const Samples* samples) {
  const int team_runs = CAPACITY == TEAM_RUN ? 1 : (samples->length + TEAM_RUN - 1) / TEAM_RUN;
  const Sorted sorted = {memory + team_number(), team_runs * TEAM_RUN};
  sort_runs(sorted, samples);
  wait_for_team();
#if CAPACITY > RUN
  ROLLED
  for (int in_order = RUN; in_order < sorted.length; in_order *= 2) {
    ROLLED
    for (int distance = in_order; distance >= RUN; distance /= 2) {
      if (distance == in_order) {
        order_across_runs(sorted, distance, true);
      } else {
        order_across_runs(sorted, distance, false);
      }
      wait_for_team();
    }
    order_within_runs(sorted);
    wait_for_team();
  }
#endif
  return sorted;
}
