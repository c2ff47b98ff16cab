// The moments of each part of split lanes. A part is a lane of the views here.
#include "ops/clip/guess.cl"
#include "ops/clip/split.cl"

kernel REQUIRE_GROUP_SIZE void clip_measure_parts(SAMPLE_PARAMETERS, CK_VIEW(const Progress, progress),
                                                  CK_VIEW(Part, parts), int round) {
  local TeamMemory team;
  const Tile tile = find_tile(values_layout);
  const Samples samples = SAMPLES_OF(tile);
  const TileProgress lanes = PROGRESS_OF(tile);
  const Bounds bounds = bounds_in_round(lanes, round);
  const bool is_wanted = takes_part_in_round(lanes, round);
  Frame frame = frame_about(round == 0 ? guess_centre_of(&samples) : LOAD_PROGRESS(lanes, centre));

  // Merging averages the parts' errors, so they need not be precise.
  Moments moments;
  bool goes_on = is_wanted;
  for (int attempt = 1; teams_go_on(&team, goes_on, attempt); ++attempt) {
    LongSum sum = {no_sums(), 0, 0};
    sum_streamed(&sum, &samples, 0, bounds, frame);
    moments = moments_of(team_sum(&team, sum.total), frame);
    const lane_mask repeats = !is_usable(moments);
    goes_on = attempt < MOST_ATTEMPTS && ANY_LANE(repeats);
    if (goes_on) frame = better_frame(moments, frame, repeats);
  }

  if (!is_wanted || tile.is_spare || team_member() != 0) return;
  global Part* first = TILE_START(parts, tile);
  const long stride = LANE_STRIDE(parts) * (sizeof(Part) / sizeof(real));
  const lane remainder = moments.offset - ((moments.origin + moments.offset) - moments.origin);
  store_slots(moments.count, &first->count, stride, tile.slots);
  store_slots(mean_of(moments, frame), &first->mean, stride, tile.slots);
  store_slots(remainder * frame.unscale, &first->mean_remainder, stride, tile.slots);
  store_slots(std_of(moments, frame), &first->std, stride, tile.slots);
}
