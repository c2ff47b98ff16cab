// Tallies one byte of the keys in each part. See digits.cl.
#include "ops/clip/digits.cl"

// A vector counts the keys that do not matter in one more bin, to save a branch for each slot.
#define UNWANTED (2 * DIGITS)
#define BINS (UNWANTED + 1)

INLINE void count_bins(local uint* bins, lane_key bin) {
  if (!ANY_LANE(bin != UNWANTED)) return;
#if TEAM_SIZE > 1
  atomic_inc(bins + bin);
#else
  const union {
    lane_key all;
    REAL_SIZED_INT each[LANES];
  } slots = {bin};
  UNROLLED (i, LANES) ++bins[i * BINS + slots.each[i]];
#endif
}

kernel REQUIRE_GROUP_SIZE void clip_count_digits(SAMPLE_PARAMETERS, CK_VIEW(const Progress, progress),
                                                 int round, CK_VIEW(Tally, tallies), int of_distances,
                                                 int shift) {
  local uint group_bins[TEAMS * LANES * BINS];
  local uint* bins = group_bins + team_number() * LANES * BINS;
  for (int i = team_member(); i < LANES * BINS; i += TEAM_SIZE) bins[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  const Tile tile = find_tile(values_layout);
  const Samples samples = SAMPLES_OF(tile);
  const TileProgress lanes = PROGRESS_OF(tile);
  const Bounds bounds = bounds_in_round(lanes, round);
  const Middle middle = {LOAD_PROGRESS(lanes, middles[0][0]), LOAD_PROGRESS(lanes, middles[0][1])};
  const Median median = median_of(middle);
  const lane_key lower = AS_KEY(LOAD_PROGRESS(lanes, middles[of_distances][0]));
  const lane_key upper = AS_KEY(LOAD_PROGRESS(lanes, middles[of_distances][1]));
  const REAL_SIZED_INT known = shift == FIRST_SHIFT ? 0 : -((REAL_SIZED_INT)DIGITS << shift);
  const int length = !tile.is_spare && takes_part_in_round(lanes, round) ? samples.length : 0;
  for (int first = 0; first < length; first += TEAM_BATCH) {
    lane batch[BATCH];
    load_batch(batch, &samples, first);
    UNROLLED (i, BATCH) {
      const lane_key key = key_of(of_distances ? fabs(from_median(median, batch[i])) : batch[i]);
      const lane_key digit = key >> shift & (DIGITS - 1);
      const lane_key bin = ((key ^ lower) & known) == 0   ? digit
                           : ((key ^ upper) & known) == 0 ? DIGITS + digit
                                                          : UNWANTED;
      count_bins(bins, is_within(batch[i], bounds) ? bin : UNWANTED);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int slot = 0; slot < tile.slots; ++slot) {
    global Tally* tally = tallies + (lanes.first - progress) + slot * lanes.stride;
    for (int i = team_member(); i < UNWANTED; i += TEAM_SIZE) {
      const uint count = bins[slot * BINS + i];
      if (count > 0 && atomic_add(&tally->counts[i], count) > ~count) atomic_inc(&tally->carries[i]);
    }
  }
}
