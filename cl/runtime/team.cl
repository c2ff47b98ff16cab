// Sums within teams. A group of GROUP_SIZE work-items is split into teams of TEAM_SIZE members, both
// powers of two. A team's members are consecutive items, or with TEAMS_INTERLEAVE the teams take turns.
// Every item of the group must make each call. team.hpp is the host's side.
#pragma once

#include "runtime/warp.cl"

#ifndef TEAMS_LEAVE_TOGETHER  // See quirks.hpp.
#define TEAMS_LEAVE_TOGETHER 0
#endif

#define TEAMS (GROUP_SIZE / TEAM_SIZE)
#define MEMBER_DISTANCE (TEAMS_INTERLEAVE ? TEAMS : 1)
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define MEMBERS_IN_WARP (MEMBER_DISTANCE < WARP_SIZE ? SMALLER(TEAM_SIZE, WARP_SIZE / MEMBER_DISTANCE) : 1)

// What is left of a team's sum after each warp has added its members' values.
#define SHARES (TEAM_SIZE / MEMBERS_IN_WARP)
#define SHARES_AT_ONCE 8

typedef struct {
  lane x, y, z;
} __attribute__((aligned(4 * sizeof(lane)))) Triple;

typedef struct {
  Triple shares[SHARES > 1 ? SHARES* TEAMS : 1];
  int last_vote;
} TeamMemory;

INLINE int team_number(void) {
  const uint item = get_local_id(0);
  return TEAMS == 1 ? 0 : TEAMS_INTERLEAVE ? item % TEAMS : item / TEAM_SIZE;
}

INLINE int team_member(void) { return (uint)get_local_id(0) / MEMBER_DISTANCE % TEAM_SIZE; }

INLINE Triple add_triples(Triple a, Triple b) {
  const Triple sum = {a.x + b.x, a.y + b.y, a.z + b.z};
  return sum;
}

// Pairwise; `count` is a constant power of two up to SHARES_AT_ONCE.
INLINE Triple add_shares(local const Triple* first, int count, int stride) {
  Triple sums[SHARES_AT_ONCE];
  UNROLLED (i, SHARES_AT_ONCE) {
    if (i >= count) continue;
    sums[i] = first[i * stride];
    if (i % 2 == 1) sums[i] = add_triples(sums[i - 1], sums[i]);
    if (i % 4 == 3) sums[i] = add_triples(sums[i - 2], sums[i]);
    if (i % 8 == 7) sums[i] = add_triples(sums[i - 4], sums[i]);
  }
  return sums[count - 1];
}

// Leaves `count` / SHARES_AT_ONCE shares of each team.
INLINE void fold_shares(local Triple* shares, int count) {
  const int left = count / SHARES_AT_ONCE;
  local Triple* mine = shares + team_member() * TEAMS;
  if (team_member() < left) *mine = add_shares(mine, SHARES_AT_ONCE, left * TEAMS);
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE lane sum_in_warp(lane value, int first_level, int levels) {
  UNROLLED (level, 5) {
    if (level >= first_level && level < levels && 1 << level < MEMBERS_IN_WARP)
      value += from_partner(value, MEMBER_DISTANCE << level);
  }
  return value;
}

// Sums `first` in members without the bit `level`, and `second` in their partners, in one exchange.
INLINE lane sum_either(lane first, lane second, int level) {
  const bool takes_second = team_member() >> level & 1;
  return (takes_second ? second : first) +
         from_partner(takes_second ? first : second, MEMBER_DISTANCE << level);
}

INLINE Triple triple_in_warp(Triple value) {
  const Triple sum = {sum_in_warp(value.x, 0, 5), sum_in_warp(value.y, 0, 5), sum_in_warp(value.z, 0, 5)};
  return sum;
}

// Members of a warp may each sum one field, since all read the shares back.
INLINE void store_share(local Triple* share, Triple value) {
  const int member = team_member() % MEMBERS_IN_WARP;
  if (MEMBERS_IN_WARP >= 8) {
    const lane field = sum_either(sum_either(value.x, value.y, 0), sum_in_warp(value.z, 0, 1), 1);
    const lane sum = sum_in_warp(field, 2, 5);
    if (member < 3) (&share->x)[member] = sum;
  } else {
    const Triple sum = triple_in_warp(value);
    if (member == 0) *share = sum;
  }
}

// The pairwise sum over the team, the same to the last bit in every member.
INLINE Triple team_sum(local TeamMemory* memory, Triple value) {
#if SHARES == 1
  return triple_in_warp(value);
#else
  local Triple* shares = memory->shares + team_number();
  barrier(CLK_LOCAL_MEM_FENCE);
  store_share(shares + team_member() / MEMBERS_IN_WARP * TEAMS, value);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (SHARES > 8) fold_shares(shares, SHARES);
  if (SHARES > 64) fold_shares(shares, SHARES / 8);
  return add_shares(shares, SHARES > 64 ? SHARES / 64 : SHARES > 8 ? SHARES / 8 : SHARES, TEAMS);
#endif
}

// Whether a loop around team_sum() goes on: it must while any team that shares a warp or a barrier with
// this one wishes to. Members agree on `wish`, and `turn` counts the calls from 1.
INLINE bool teams_go_on(local TeamMemory* memory, bool wish, int turn) {
#if TEAMS == 1
  return wish;
#elif !TEAMS_LEAVE_TOGETHER && (SHARES == 1 || (TEAMS_INTERLEAVE && TEAMS <= WARP_SIZE))
  return any_in_warp(wish);
#else
  if (turn == 1 && get_local_id(0) == 0) memory->last_vote = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (wish && team_member() == 0) atomic_max(&memory->last_vote, turn);
  barrier(CLK_LOCAL_MEM_FENCE);
  return memory->last_vote == turn;
#endif
}
