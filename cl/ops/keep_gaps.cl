#include "runtime/lanes.cl"

// `values` times `gain` where `original` is finite, NaN elsewhere.
kernel void keep_gaps(CK_VIEW(const real, original), CK_VIEW(const real, values), CK_VIEW(real, out),
                      real gain) {
  const long x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  if (!CK_INSIDE3(out, z, y, x)) return;
  CK_AT3(out, z, y, x) = is_finite(CK_AT3(original, z, y, x)) ? CK_AT3(values, z, y, x) * gain : NAN;
}
