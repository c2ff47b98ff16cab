// The weighted mean and standard deviation of what another kernel's bounds leave of each lane.
#include "ops/clip/samples.cl"

// In the Triple, the sum of the weights takes the place of the count.
INLINE Triple sum_weighted(const Samples* samples, global const real* weights, Bounds bounds, Frame frame,
                           lane* count) {
  LongSum sum = {no_sums(), 0, 0};
  lane weight_sum = 0;
  lane weight_excess = 0;
  *count = 0;
  for (int first = 0; first < samples->length; first += TEAM_BATCH) {
    lane batch[BATCH];
    load_batch(batch, samples, first);
    Triple sums = no_sums();
    UNROLLED (i, BATCH) {
      const lane_mask remains = is_within(batch[i], bounds);
      const real weight = weights[min(first + team_member() + i * TEAM_SIZE, samples->length - 1)];
      const lane deviation = remains ? deviation_in(frame, batch[i]) : 0;
      *count += remains ? (lane)1 : 0;
      sums.x += remains ? (lane)weight : 0;
      sums.y += weight * deviation;
      sums.z += weight * deviation * deviation;
    }
    add_to_long_sum(&sum, sums);
    add_compensated(&weight_sum, &weight_excess, sums.x);
  }
  sum.total.x = weight_sum;
  return sum.total;
}

kernel REQUIRE_GROUP_SIZE void clip_weigh(SAMPLE_PARAMETERS, RESULT_PARAMETERS, CK_VIEW(const real, low),
                                          CK_VIEW(const real, high), CK_VIEW(const real, weights)) {
  local TeamMemory team;
  const Tile tile = find_tile(values_layout);
  const Samples samples = SAMPLES_OF(tile);
  const Bounds bounds = {load_slots(TILE_START(low, tile), LANE_STRIDE(low), 0, tile.slots),
                         load_slots(TILE_START(high, tile), LANE_STRIDE(high), 0, tile.slots)};
  const lane_mask is_closed = fabs(bounds.low) < LARGEST / 2 && fabs(bounds.high) < LARGEST / 2;
  Frame frame = frame_about(is_closed ? 0.5f * (bounds.low + bounds.high) : 0);
  Moments moments;
  Triple counts = no_sums();
  for (int attempt = 1;; ++attempt) {
    moments = moments_of(team_sum(&team, sum_weighted(&samples, weights, bounds, frame, &counts.x)), frame);
    const lane_mask repeats = !is_precise(moments);
    if (!teams_go_on(&team, attempt < MOST_ATTEMPTS && ANY_LANE(repeats), attempt)) break;
    frame = better_frame(moments, frame, repeats);
  }
  counts = team_sum(&team, counts);
  store_results(RESULTS, tile, mean_of(moments, frame), std_of(moments, frame), counts.x);
}
