// One group a lane reads its tally, clears it, and extends the two keys by a byte. See digits.cl. LANES is 1.
#include "ops/clip/digits.cl"

// The digit that holds `rank`, which becomes the rank among the keys with that digit.
INLINE int pick_digit(local const long* counts, long* rank) {
  int digit = 0;
  long total = 0;
  long passed = 0;
  for (int i = 0; i < DIGITS - 1; ++i) {
    total += counts[i];
    digit += total <= *rank;
    passed = total <= *rank ? total : passed;
  }
  *rank -= passed;
  return digit;
}

kernel REQUIRE_GROUP_SIZE void clip_pick_digits(CK_VIEW(Progress, progress), CK_VIEW(Tally, tallies),
                                                int of_distances, int shift) {
  local long counts[2 * DIGITS];
  global Tally* tally = tallies + get_group_id(0);
  for (int i = get_local_id(0); i < 2 * DIGITS; i += GROUP_SIZE) {
    counts[i] = upsample(tally->carries[i], tally->counts[i]);
    tally->carries[i] = tally->counts[i] = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) != 0) return;

  global real* middle = progress[get_group_id(0)].middles[of_distances];
  lane_key keys[2] = {AS_KEY(middle[0]), AS_KEY(middle[1])};
  long ranks[2] = {tally->ranks[0], tally->ranks[1]};
  if (shift == FIRST_SHIFT) {
    long total = 0;
    for (int i = 0; i < DIGITS; ++i) total += counts[i];
    ranks[0] = (total - 1) / 2;
    ranks[1] = total / 2;
    keys[0] = keys[1] = 0;
  }
  const bool have_parted = keys[0] != keys[1];
  UNROLLED (i, 2) {
    keys[i] |= (lane_key)pick_digit(counts + (have_parted ? i * DIGITS : 0), &ranks[i]) << shift;
    middle[i] = shift == 0 ? number_of(keys[i]) : AS_LANE(keys[i]);
    tally->ranks[i] = ranks[i];
  }
}
