// The hooks without a transform: for engines and lengths that cannot be fused.

#include "fft/load.cl"
#include "fft/store.cl"

#if LANES_ALONG_LINE

// One lane of neighbouring values, which a response multiplies.
INLINE void take_turn(const fft_pass* pass, const cursor* source, const cursor* dest, int first) {
  const int count = min(pass->job->dest.keep_end - first, LANES);
  clane ones = make_complex(1, 0);
  middle_hook(pass, &ones, 1, 0, first, 1, first, 1, pass->job->lengths[2]);
  const lane_values gains = {ones.re};
  for (int i = 0; i < count; ++i)
    write_value(pass, dest, first + i, read_value(pass, source, first + i) * gains.each[i]);
}

#else

// Values first, first + GROUP_SIZE, ...
INLINE void take_turn(const fft_pass* pass, const cursor* source, const cursor* dest, int first) {
  const fft_job* job = pass->job;
  clane values[VALUES_A_TURN];
  UNROLLED (i, VALUES_A_TURN) values[i] = spread(read_value(pass, source, first + i * GROUP_SIZE));
  if (SOURCE_SCREENED) screen_gaps(pass, values, VALUES_A_TURN);
#if HAS_SOURCE_HOOK
  if (job->run != RUN_RECORD) source_hook(pass, source, 0, values, VALUES_A_TURN, first, GROUP_SIZE);
#endif
  UNROLLED (i, VALUES_A_TURN) {
    const int n = first + i * GROUP_SIZE;
    if (n >= job->dest.keep_end) break;
#if FORWARD && INVERSE
    middle_hook(pass, &values[i], 1, 0, n, 1, n, 1, job->lengths[2]);
#endif
    if (DEST_SCALED) values[i] = scaled(values[i], job->scale);
#if HAS_DEST_HOOK
    if (job->run != RUN_RECORD) dest_hook(pass, dest, 0, &values[i], 1, n, 1);
#endif
    write_value(pass, dest, n, (real2)(values[i].re, values[i].im));
  }
}

#endif

kernel REQUIRE_GROUP_SIZE void fft_pointwise(PASS_PARAMETERS) {
  fft_pass pass = {PASS_ARGUMENTS};
  if (has_nothing_to_do(&pass)) return;
  const uint z = get_global_id(2);
  locate_group(&pass, get_global_id(1), 1, z % (uint)job.count[2], z / (uint)job.count[2]);
  const cursor source_line = open_source(&pass, 0);
  const cursor dest_line = open_dest(&pass, 0);
  ROLLED
  for (int turn = 0; turn < TURNS_AN_ITEM; ++turn) {
    const long first =
        (get_group_id(0) * TURNS_AN_ITEM + turn) * VALUES_A_TURN * GROUP_SIZE + get_local_id(0);
    if (first >= job.dest.keep_end) return;
    take_turn(&pass, &source_line, &dest_line, first);
  }
}
