// The end of a round over split lanes: one group a lane merges its parts, writes the results so
// far and narrows the bounds. LANES is 1.
#include "ops/clip/split.cl"

// Counts cross the team in two digits of this base, which a float sums exactly.
#define COUNT_BASE 65536

INLINE long count_values(local TeamMemory* team, global const Part* parts, long part_count, long stride) {
  long count = 0;
  for (long i = team_member(); i < part_count; i += TEAM_SIZE) count += (int)parts[i * stride].count;
  const Triple digits = {count / COUNT_BASE, count % COUNT_BASE, 0};
  const Triple sums = team_sum(team, digits);
  return (long)sums.x * COUNT_BASE + (long)sums.y;
}

INLINE Triple sum_parts(global const Part* parts, long part_count, long stride, Frame frame) {
  const real origin = frame.centre * frame.scale;
  LongSum sum = {no_sums(), 0, 0};
  for (long i = team_member(); i < part_count; i += TEAM_SIZE) {
    const Part part = parts[i * stride];
    if (part.count == 0) continue;
    const real deviation = (part.mean * frame.scale - origin) + part.mean_remainder * frame.scale;
    const real spread = part.std * frame.scale;
    const Triple terms = {0, part.count * deviation, part.count * (deviation * deviation + spread * spread)};
    add_to_long_sum(&sum, terms);
  }
  return sum.total;
}

kernel REQUIRE_GROUP_SIZE void clip_merge_parts(CK_VIEW(const Part, parts), CK_VIEW(Progress, progress),
                                                CK_VIEW(long, count_before), RESULT_PARAMETERS,
                                                long part_count, long part_stride, const Rule rule,
                                                int round) {
  local TeamMemory team;
  const long x = get_group_id(0), y = get_global_id(1), z = get_global_id(2);
  Progress before = CK_AT3(progress, z, y, x);
  if (round == 0) {
    before.low = -LARGEST;
    before.high = LARGEST;
    before.centre = before.is_finished = 0;
  }
  if (before.is_finished) part_count = 0;
  global const Part* first = &CK_AT3(parts, z, y, x);
  const long remaining = count_values(&team, first, part_count, part_stride);

  Frame frame = frame_about(before.centre);
  Moments moments;
  int attempt = 0;
  bool repeats;
  do {
    Triple sums = team_sum(&team, sum_parts(first, part_count, part_stride, frame));
    sums.x = remaining;
    moments = moments_of(sums, frame);
    repeats = ++attempt < MOST_ATTEMPTS && !is_precise(moments);
    if (repeats) frame = better_frame(moments, frame, true);
  } while (repeats);

  barrier(CLK_GLOBAL_MEM_FENCE);  // All have read the progress.
  if (before.is_finished || team_member() != 0) return;
  const Bounds bounds = {before.low, before.high};
  if (!rule.centres_on_median && !rule.spreads_by_mad && !rule.combines_by_median)
    before.middles[0][0] = before.middles[0][1] = 0;  // No kernel has set them.
  const Middle middle = {before.middles[0][0], before.middles[0][1]};
  const Middle distances = {before.middles[1][0], before.middles[1][1]};
  const Bounds next = narrowed(bounds, limits_by(rule, moments, frame, median_of(middle), distances), true);
  const bool is_last = remaining == 0 || (next.low == bounds.low && next.high == bounds.high) ||
                       (round > 0 && remaining == CK_AT3(count_before, z, y, x));
  const Progress after = {next.low, next.high, best_centre(moments, frame), is_last};
  CK_AT3(progress, z, y, x) = after;
  CK_AT3(count_before, z, y, x) = remaining;
  const real average = rule.combines_by_median && remaining > 0 ? midway(middle) : mean_of(moments, frame);
  if (combined) CK_AT3(combined, z, y, x) = rule.reports_bounds ? bounds.low : average;
  if (std) CK_AT3(std, z, y, x) = rule.reports_bounds ? bounds.high : std_of(moments, frame);
  if (count) CK_AT3(count, z, y, x) = remaining;
}
