// The first half of a round over split lanes: the moments of each part, which is a lane of the views here.
#include "ops/clip/samples.cl"
#include "ops/clip/split.cl"

kernel REQUIRE_GROUP_SIZE void clip_measure_parts(SAMPLE_PARAMETERS, CK_VIEW(Part, parts),
                                                  CK_VIEW(const Progress, progress), int round) {
  local TeamMemory team;
  const Tile tile = find_tile(values_layout);
  const Samples samples = SAMPLES_OF(tile);

  Bounds bounds = all_finite_values();
  Frame frame;
  bool is_wanted = true;
  if (round == 0) {
    frame = frame_about(guess_centre(&samples));
  } else {
    global const Progress* first = TILE_START(progress, tile);
    const long stride = LANE_STRIDE(progress) * (sizeof(Progress) / sizeof(real));
    bounds.low = load_slots(&first->low, stride, 0, tile.slots);
    bounds.high = load_slots(&first->high, stride, 0, tile.slots);
    frame = frame_about(load_slots(&first->centre, stride, 0, tile.slots));
    is_wanted =
        ANY_LANE(slots_below(tile.slots) && load_slots(&first->is_finished, stride, 0, tile.slots) == 0);
  }

  // Merging averages the parts' errors, so they need not be precise.
  Moments moments;
  bool goes_on = is_wanted;
  for (int attempt = 1; teams_go_on(&team, goes_on, attempt); ++attempt) {
    LongSum sum = {{0, 0, 0}, 0, 0};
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
