// Clips lanes by any rule in one launch. Once a lane is sorted, what remains of it is a range of positions,
// and each round takes a few searches. ROUNDS_NEED_MOMENTS is set unless the rule is median and MAD.
#include "ops/clip/median.cl"
#include "ops/clip/sort.cl"

typedef lane_mask lane_index;

typedef struct {
  lane_index first;
  lane_index end;
} Range;

// Each slot has a position of its own. One outside the lane gives some value of it.
INLINE lane value_at(Sorted sorted, lane_index index) {
  index = index < sorted.length ? index : sorted.length - 1;
  index = index > 0 ? index : 0;
#if LANES == 1
  return *sorted_at(sorted, index);
#else
  const union {
    lane_index all;
    REAL_SIZED_INT each[LANES];
  } indices = {index};
  lane_values values;
  UNROLLED (i, LANES) values.each[i] = ((local const real*)sorted_at(sorted, indices.each[i]))[i];
  return values.all;
#endif
}

#if LANES == 1

INLINE int search(Sorted sorted, int first, int end, lane limit, bool passes_equal) {
  while (first < end) {
    const int middle = (first + end) / 2;
    const lane value = *sorted_at(sorted, middle);
    const bool passes = passes_equal ? value <= limit : value < limit;
    first = passes ? middle + 1 : first;
    end = passes ? end : middle;
  }
  return first;
}

INLINE Range range_within(Sorted sorted, Range range, Bounds bounds) {
  if (value_at(sorted, range.first) < bounds.low)
    range.first = search(sorted, range.first, range.end, bounds.low, false);
  if (value_at(sorted, range.end - 1) > bounds.high)
    range.end = search(sorted, range.first, range.end, bounds.high, true);
  return range;
}

#else

// A vector would have to gather in a search, so it walks in from the ends.
INLINE Range range_within(Sorted sorted, Range range, Bounds bounds) {
  for (int i = 0; i < sorted.length; ++i) {
    const lane_mask is_below = *sorted_at(sorted, i) < bounds.low;
    if (!ANY_LANE(is_below)) break;
    range.first = is_below ? i + 1 : range.first;
  }
  for (int i = sorted.length - 1; i >= 0; --i) {
    const lane_mask is_above = *sorted_at(sorted, i) > bounds.high;
    if (!ANY_LANE(is_above)) break;
    range.end = is_above ? i : range.end;
  }
  return range;
}

#endif

INLINE Middle middle_values(Sorted sorted, Range range) {
  const lane_index twice = range.first + range.end;
  const Middle middle = {value_at(sorted, (twice - 1) >> 1), value_at(sorted, twice >> 1)};
  return middle;
}

// The half of the values nearest the median are neighbours, so a search for where they start finds it.
INLINE Middle middle_distances(Sorted sorted, Range range, Median median) {
  const lane_index count = range.end - range.first;
  const lane_index nearest = (count + 1) >> 1;
  lane_index start = range.first;
  lane_index last_start = range.end - nearest;
  while (ANY_LANE(start < last_start)) {
    const lane_index trial = (start + last_start) >> 1;
    const lane_mask moves_on =
        start < last_start && -from_median(median, value_at(sorted, trial)) >
                                  from_median(median, value_at(sorted, trial + nearest));
    start = moves_on ? trial + 1 : start;
    last_start = moves_on ? last_start : trial;
  }
  const lane_index end = start + nearest;
  const lane lower =
      greater(-from_median(median, value_at(sorted, start)), from_median(median, value_at(sorted, end - 1)));
  const lane before = start > range.first ? -from_median(median, value_at(sorted, start - 1)) : INFINITY;
  const lane after = end < range.end ? from_median(median, value_at(sorted, end)) : INFINITY;
  const Middle distances = {lower, (count & 1) != 0 ? lower : lesser(before, after)};
  return distances;
}

// A median lies within one standard deviation of the mean, so one pass about it is precise.
INLINE Moments measure(local TeamMemory* team, Sorted sorted, Range range, Bounds bounds, Middle middle,
                       Frame* frame) {
  *frame = frame_spanning(value_at(sorted, range.first), midway(middle), value_at(sorted, range.end - 1));
  LongSum sum = {no_sums(), 0, 0};
  FOR_EACH_RUN (start, sorted) {
    local const lane* run = sorted_at(sorted, start);
    UNROLLED (batch, RUN / BATCH) {
      Triple sums = no_sums();
      UNROLLED (i, BATCH) {
        const lane value = run[(batch * BATCH + i) * TEAMS];
        sums = add_deviation(sums, deviation_in(*frame, value), is_within(value, bounds));
      }
      add_to_long_sum(&sum, sums);
    }
  }
  return moments_of(team_sum(team, sum.total), *frame);
}

kernel REQUIRE_GROUP_SIZE void clip_sorted_lanes(SAMPLE_PARAMETERS, RESULT_PARAMETERS, Rule rule) {
  local TeamMemory team;
  local lane memory[SORTED_VALUES];
  const Tile tile = find_tile(values_layout);
  const Samples samples = SAMPLES_OF(tile);
  const Sorted sorted = sort_lanes(memory, &samples);
  if (!ROUNDS_NEED_MOMENTS) rule.centres_on_median = rule.spreads_by_mad = true;

  Bounds bounds = all_finite();
  Range range = {0, samples.length};
  range = range_within(sorted, range, bounds);
  Middle middle;
  Frame frame = frame_about(0);
  Moments moments = {0};
  for (int round = 0;; ++round) {
    middle = middle_values(sorted, range);
    if (ROUNDS_NEED_MOMENTS) moments = measure(&team, sorted, range, bounds, middle, &frame);
    const lane_index count_before = range.end - range.first;
    if (round < rule.iterations) {
      const Median median = median_of(middle);
      Middle distances = {0, 0};
      if (rule.spreads_by_mad) distances = middle_distances(sorted, range, median);
      bounds = narrowed(bounds, limits_by(rule, moments, frame, median, distances), count_before > 0);
      range = range_within(sorted, range, bounds);
    }
    const bool has_clipped = ANY_LANE(range.end - range.first != count_before);
    const bool votes = ROUNDS_NEED_MOMENTS || TEAMS_LEAVE_TOGETHER;
    if (!(votes ? teams_go_on(&team, has_clipped, round + 1) : has_clipped)) break;
  }
  if (!ROUNDS_NEED_MOMENTS) moments = measure(&team, sorted, range, bounds, middle, &frame);

  const lane average = rule.combines_by_median ? midway(middle) : mean_of(moments, frame);
  store_results(RESULTS, tile,
                rule.reports_bounds ? bounds.low
                : moments.count > 0 ? average
                                    : NAN,
                rule.reports_bounds ? bounds.high : std_of(moments, frame), moments.count);
}
