#include "runtime/lanes.cl"

// Fills `out` with NaN if the filter's call met a value that was not finite. The grid is small and loops,
// because it mostly finds nothing to do.
kernel void spoil(CK_VIEW(real, out), global const uint* call_with_gaps, uint call_number) {
  if (*call_with_gaps != call_number) return;
  for (long row = get_global_id(1); row < CK_DEPTH(out) * CK_HEIGHT(out); row += get_global_size(1)) {
    for (long x = get_global_id(0); x < CK_WIDTH(out); x += get_global_size(0)) {
      CK_AT3(out, row / CK_HEIGHT(out), row % CK_HEIGHT(out), x) = NAN;
    }
  }
}
