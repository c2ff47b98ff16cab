// Running totals, and a stable radix sort of entries (key, payload). Neither uses atomics, so the order of
// later floating-point sums is the same in every run.

// The totals of runs of SCAN_RUN counts.
kernel void total_runs(global const uint* counts, uint length, global uint* totals) {
  const uint first = get_global_id(0) * SCAN_RUN;
  if (first >= length) return;
  uint total = 0;
  for (uint i = first; i < min(first + SCAN_RUN, length); ++i) total += counts[i];
  totals[get_global_id(0)] = total;
}

// Replaces each count by the total of those before it, given that for each run.
kernel void scan_runs(global uint* counts, uint length, global const uint* run_starts) {
  const uint first = get_global_id(0) * SCAN_RUN;
  if (first >= length) return;
  uint total = length > SCAN_RUN ? run_starts[get_global_id(0)] : 0;
  for (uint i = first; i < min(first + SCAN_RUN, length); ++i) {
    const uint count = counts[i];
    counts[i] = total;
    total += count;
  }
}

// Each work-item takes SORT_RUN consecutive entries, and keeps its own tally of each digit.
#define TALLY(digit, item) tallies[(digit) * (GROUP_SIZE == 1 ? 1 : GROUP_SIZE + 2) + (item)]
#define DIGIT_OF(entry) ((entry).x >> shift & (digits - 1))
#define FOR_EACH_OF_RUN(i) \
  for (uint i = get_global_id(0) * SORT_RUN, end = min(i + SORT_RUN, length); i < end; ++i)

// Counts each group's digits into `starts`, as [digit, group]; or, once those are scanned, moves the entries.
kernel REQUIRE_GROUP_SIZE void sort_digit(global const uint2* entries, uint length, int shift, int digits,
                                          global uint* starts, global uint2* sorted) {
  local ushort tallies[MOST_DIGITS * (GROUP_SIZE + 2)];
  local uint group_starts[MOST_DIGITS];
  const int item = get_local_id(0);
  for (int digit = 0; digit < digits; ++digit) TALLY(digit, item) = 0;
  FOR_EACH_OF_RUN(i) TALLY(DIGIT_OF(entries[i]), item) += 1;
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int digit = item; digit < digits; digit += GROUP_SIZE) {
    uint total = 0;
    for (int other = 0; other < GROUP_SIZE; ++other) {
      const uint tally = TALLY(digit, other);
      TALLY(digit, other) = total;
      total += tally;
    }
    global uint* start = starts + digit * get_num_groups(0) + get_group_id(0);
    if (sorted) {
      group_starts[digit] = *start;
    } else {
      *start = total;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (!sorted) return;
  FOR_EACH_OF_RUN(i) {
    const uint2 entry = entries[i];
    sorted[group_starts[DIGIT_OF(entry)] + TALLY(DIGIT_OF(entry), item)++] = entry;
  }
}
