// The hooks without a transform: for engines and lengths that cannot be fused.

#include "fft/load.cl"
#include "fft/store.cl"

kernel void fft_pointwise(PASS_PARAMETERS) {
  fft_pass pass = {PASS_ARGUMENTS};
  if (has_nothing_to_do(&pass)) return;
  const uint z = get_global_id(2);
  locate_group(&pass, get_global_id(1), 1, z % (uint)job.count[2], z / (uint)job.count[2]);
  const cursor source_line = open_source(&pass, 0);
  const cursor dest_line = open_dest(&pass, 0);

  const int first = get_group_id(0) * get_local_size(0) * VALUES_AN_ITEM + get_local_id(0);
  clane values[VALUES_AN_ITEM];
  UNROLLED (i, VALUES_AN_ITEM) {
    const int n = first + i * get_local_size(0);
    values[i] = spread(n < job.dest.keep_end ? read_value(&pass, &source_line, n) : (real2)0);
  }
  if (SOURCE_SCREENED) screen_gaps(&pass, values, VALUES_AN_ITEM);
  UNROLLED (i, VALUES_AN_ITEM) {
    const int n = first + i * get_local_size(0);
    if (n >= job.dest.keep_end) break;
#if FORWARD && INVERSE
    middle_hook(&pass, &values[i], 1, 0, n, 1, n, 1, job.lengths[2]);
#endif
    if (DEST_SCALED) values[i] = scaled(values[i], job.scale);
    write_value(&pass, &dest_line, n, (real2)(values[i].re, values[i].im));
  }
}
