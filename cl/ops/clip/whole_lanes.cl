// Clips lanes by mean and standard deviation from start to finish in one launch. Lanes progress on their
// own: one that waits for its neighbours gets the same moments again.
#include "ops/clip/held.cl"

typedef struct {
  lane_mask done;
  lane count_before;
} Rounds;

INLINE lane_mask is_last(Rounds rounds, Moments moments, Rule rule) {
  return (rounds.done == rule.iterations) | (moments.count == rounds.count_before) |
         !can_clip(moments, rule.sigma_low < rule.sigma_high ? rule.sigma_low : rule.sigma_high);
}

INLINE lane_mask is_finished(Rounds rounds, Moments moments, Rule rule) {
  return is_last(rounds, moments, rule) & is_precise(moments);
}

// Counts a round for the lanes that these moments are to clip, and returns those lanes.
INLINE lane_mask advance(Rounds* rounds, Moments moments, Rule rule) {
  const lane_mask advances = !is_last(*rounds, moments, rule) & is_usable(moments);
  rounds->done = advances ? rounds->done + 1 : rounds->done;
  rounds->count_before = advances ? moments.count : rounds->count_before;
  return advances;
}

// Held deviations were rounded to their own size, unless taken about zero, so their centre cannot move far.
INLINE lane best_held_centre(Moments moments, Frame frame) {
  const lane centre = best_centre(moments, frame);
  const lane_mask can_move = frame.centre == 0 ? is_in_range(moments) : is_usable(moments) & (centre != 0);
  return can_move ? centre : frame.centre;
}

kernel REQUIRE_GROUP_SIZE void clip_whole_lanes(SAMPLE_PARAMETERS, RESULT_PARAMETERS, const Rule rule) {
  local TeamMemory team;
  HELD_SPACE lane held[HELD_VALUES];
  const Tile tile = find_tile(values_layout);
  const Samples samples = SAMPLES_OF(tile);
  hold(held, &samples);
  Frame frame = frame_about(guess_held_centre(&team, held, &samples));
  subtract_from_held(held, &samples, frame.centre);
  lane least = floor_of_held(held, frame);

  // The guess, or one move from it, nearly always serves to the end.
  Bounds window = all_finite();
  Rounds rounds = {0, -1};
  Triple sums;
  Moments moments;
  int votes = 0;
  bool has_moved = false;
  bool all_finished;
  for (;;) {
    LongSum sum = sum_held(held, &samples, window, least);
    if (HAS_TAIL) sum_streamed(&sum, &samples, HELD_BATCHES * TEAM_BATCH, values_in(window, frame), frame);
    sums = team_sum(&team, sum.total);
    moments = moments_of(sums, frame);
    const lane_mask advances = advance(&rounds, moments, rule);
    if (teams_go_on(&team, ANY_LANE(advances), ++votes)) {
      window = narrowed(window, window_of_moments(moments, frame, rule), advances);
      continue;
    }
    const lane_mask goes_on = !is_finished(rounds, moments, rule);
    all_finished = !teams_go_on(&team, ANY_LANE(goes_on), ++votes);
    if (all_finished || has_moved) break;
    const lane centre = goes_on ? best_held_centre(moments, frame) : frame.centre;
    subtract_from_held(held, &samples, centre - frame.centre);
    window.low -= centre - frame.centre;
    window.high -= centre - frame.centre;
    frame.centre = centre;
    least = -INFINITY;
    has_moved = true;
  }

  // Other frames need the values themselves, which are read again.
  Bounds bounds = all_finite();
  if (!all_finished || rule.reports_bounds) bounds = narrowed(bounds, values_in(window, frame), true);
  for (int pass = 1; !all_finished; ++pass) {
    const lane_mask goes_on = !is_finished(rounds, moments, rule) && pass / MOST_ATTEMPTS <= rounds.done;
    if (!teams_go_on(&team, ANY_LANE(goes_on), ++votes)) break;
    const lane_mask advances = advance(&rounds, moments, rule);
    bounds = narrowed(bounds, values_in(window_of_moments(moments, frame, rule), frame), advances);
    frame = better_frame(moments, frame, goes_on && !advances);
    LongSum sum = {no_sums(), 0, 0};
    sum_streamed(&sum, &samples, 0, bounds, frame);
    const Triple fresh = team_sum(&team, sum.total);
    sums.x = goes_on ? fresh.x : sums.x;
    sums.y = goes_on ? fresh.y : sums.y;
    sums.z = goes_on ? fresh.z : sums.z;
    moments = moments_of(sums, frame);
  }

  store_results(RESULTS, tile, rule.reports_bounds ? bounds.low : mean_of(moments, frame),
                rule.reports_bounds ? bounds.high : std_of(moments, frame), moments.count);
}
