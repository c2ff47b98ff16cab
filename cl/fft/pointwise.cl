// The hooks without a transform, one work-item a value: for engines and lengths that cannot be fused.

#include "fft/load.cl"
#include "fft/store.cl"

kernel void fft_pointwise(PASS_PARAMETERS) {
  fft_pass pass = {PASS_ARGUMENTS};
  const int n = get_global_id(0);
  if (has_nothing_to_do(&pass) || n >= job.dest.keep_end) return;
  const uint z = get_global_id(2);
  locate_group(&pass, get_global_id(1), 1, z % (uint)job.count[2], z / (uint)job.count[2]);

  const cursor source_line = open_source(&pass, 0);
  clane value = spread(read_value(&pass, &source_line, n));
  if (SOURCE_SCREENED) screen_gaps(&pass, &value, 1);
#if FORWARD && INVERSE
  middle_hook(&pass, &value, 1, 0, n, 1, n, 1, job.lengths[2]);
#endif
  if (DEST_SCALED) value = scaled(value, job.scale);
  const cursor dest_line = open_dest(&pass, 0);
  write_value(&pass, &dest_line, n, (real2)(value.re, value.im));
}
