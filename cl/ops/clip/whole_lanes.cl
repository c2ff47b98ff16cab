// Clips lanes from start to finish in one launch. Each member reads its first HELD_BATCHES batches once and
// holds them for all rounds; with HAS_TAIL, lanes go on beyond those and the rest is read in every pass.
#include "ops/clip/samples.cl"

#if HOLDS_IN_REGISTERS

// The host makes HELD_BATCHES just enough, so only the last batch can reach past the end.
#define HELD_SPACE private

INLINE void hold(lane* held, const Samples* samples) {
  UNROLLED (i, HELD_BATCHES) {
    load_batch(held + i * BATCH, samples, i * TEAM_BATCH, !HAS_TAIL && i == HELD_BATCHES - 1);
  }
  blank_dummies(held, HELD_BATCHES * BATCH, samples);
}

// Too few batches to need compensation.
INLINE LongSum sum_held(const lane* held, const Samples* samples, Bounds bounds, Frame frame) {
  LongSum sum = {sum_batch(held, bounds, frame), 0, 0};
  UNROLLED (i, HELD_BATCHES - 1) {
    sum.total = add_triples(sum.total, sum_batch(held + (i + 1) * BATCH, bounds, frame));
  }
  return sum;
}

#else

// A group of one item, whose local memory is a CPU's cache. One program serves all lengths.
#define HELD_SPACE local
#define HELD_LENGTH(samples) SMALLER((samples)->length, HELD_BATCHES* BATCH)

INLINE void hold(local lane* held, const Samples* samples) {
  for (int first = 0; first < HELD_LENGTH(samples); first += BATCH) {
    lane batch[BATCH];
    load_batch(batch, samples, first, true);
    blank_dummies(batch, BATCH, samples);
    UNROLLED (i, BATCH) held[first + i] = batch[i];
  }
}

INLINE LongSum sum_held(local const lane* held, const Samples* samples, Bounds bounds, Frame frame) {
  LongSum sum = {{0, 0, 0}, 0, 0};
  for (int first = 0; first < HELD_LENGTH(samples); first += BATCH) {
    lane batch[BATCH];
    UNROLLED (i, BATCH) batch[i] = held[first + i];
    add_to_long_sum(&sum, sum_batch(batch, bounds, frame));
  }
  return sum;
}

#endif

kernel REQUIRE_GROUP_SIZE void clip_whole_lanes(SAMPLE_PARAMETERS, CK_VIEW(real, mean), CK_VIEW(real, std),
                                                CK_VIEW(long, count), real sigma_low, real sigma_high,
                                                int iterations) {
  local TeamMemory team;
  HELD_SPACE lane held[HELD_BATCHES * BATCH];
  const Tile tile = find_tile(values_layout);
  Samples samples = SAMPLES_OF(tile);
  if (TEAM_SIZE > 1 && !TEAMS_INTERLEAVE && samples.stride == 1) {
    samples.stride = 1;  // As a constant, it saves the arithmetic on addresses.
    hold(held, &samples);
  } else {
    hold(held, &samples);
  }

  // Each pass either completes a round of a lane or repeats it in a better frame. Lanes progress on their
  // own, and one that has finished gets the same moments again while it waits for its neighbours.
  Frame frame = frame_about(guess_centre(&samples));
  Bounds bounds = all_finite_values();
  Moments moments;
  lane count_before = -1;
  lane_mask rounds_left = iterations;
  lane_mask attempts = 0;
  lane_mask is_finished;
  int pass = 0;
  do {
    LongSum sum = sum_held(held, &samples, bounds, frame);
    if (HAS_TAIL) sum_streamed(&sum, &samples, HELD_BATCHES * TEAM_BATCH, bounds, frame);
    moments = moments_of(team_sum(&team, sum.total), frame);

    const Bounds next = narrowed(bounds, moments, frame, sigma_low, sigma_high);
    const lane_mask is_last = rounds_left == 0 || moments.count == count_before || same_bounds(next, bounds);
    const lane_mask gives_up = attempts >= MOST_ATTEMPTS;
    const lane_mask advances = !is_last && (is_usable(moments) || gives_up);
    is_finished = is_last && (is_precise(moments) || gives_up);

    bounds.low = advances ? next.low : bounds.low;
    bounds.high = advances ? next.high : bounds.high;
    count_before = advances ? moments.count : count_before;
    rounds_left = advances ? rounds_left - 1 : rounds_left;
    attempts = advances ? 0 : attempts + 1;
    // A centre that outliers have not drawn away is worth keeping for the round without them.
    frame = better_frame(moments, frame, !is_finished && (is_last || !is_centred(moments, 1.125f)));
  } while (teams_go_on(&team, ANY_LANE(!is_finished), ++pass));

  if (tile.is_spare || team_member() != 0) return;
  if (mean) store_slots(mean_of(moments, frame), TILE_START(mean, tile), LANE_STRIDE(mean), tile.slots);
  if (std) store_slots(std_of(moments, frame), TILE_START(std, tile), LANE_STRIDE(std), tile.slots);
  if (count) {
    const lane_values counts = {moments.count};
    for (int i = 0; i < tile.slots; ++i)
      TILE_START(count, tile)[i * LANE_STRIDE(count)] = (int)counts.each[i];
  }
}
