// Marks every output whose window, along the last axis of the views, covers a gap. One launch an axis
// spreads the input's gaps over the kernel's box: the first reads the input, and the last writes NaN into
// the output. Counting exactly, it stays right for windows where a transform's rounding would not.

#include "runtime/lanes.cl"

#if PARTS == 1
typedef real sample;
#define HAS_GAP(value) !is_finite(value)
#else
typedef PASTE(REAL, 2) sample;
#define HAS_GAP(value) !(is_finite((value).x) && is_finite((value).y))
#endif

#if READS_INPUT
typedef sample source_element;
#define IS_GAP(value) HAS_GAP(value)
#else
typedef uchar source_element;
#define IS_GAP(value) (value)
#endif

#if WRITES_OUTPUT
typedef sample dest_element;
#define MARK(place, is_covered) \
  if (is_covered) place = NAN
#else
typedef uchar dest_element;
#define MARK(place, is_covered) place = (is_covered)
#endif

// Output i covers inputs i + start - window + 1 ... i + start. A task is `segment` outputs of RUN lines.
// The grid is small and loops over the tasks, because it mostly finds nothing to do.
kernel void spread_gaps(CK_VIEW(const source_element, source), CK_VIEW(dest_element, dest), long start,
                        long window, int is_periodic, long segment, global const uint* call_with_gaps,
                        uint call_number) {
  if (*call_with_gaps != call_number) return;
  const long runs = (CK_HEIGHT(dest) + RUN - 1) / RUN;
  const long segments = (CK_WIDTH(dest) + segment - 1) / segment;
  for (long task = get_global_id(0); task < runs * segments * CK_DEPTH(dest); task += get_global_size(0)) {
    const long y = task % runs * RUN;
    const long first = task / runs % segments * segment;
    const long z = task / runs / segments;
    const int lines = min((long)RUN, CK_HEIGHT(dest) - y);

    int still_covered[RUN];
    for (int line = 0; line < RUN; ++line) still_covered[line] = 0;
    for (long i = first - window + 1; i < min(first + segment, CK_WIDTH(dest)); ++i) {
      long x = i + start;
      if (is_periodic) x += x < 0 ? CK_WIDTH(source) : x >= CK_WIDTH(source) ? -CK_WIDTH(source) : 0;
      const bool is_inside = x >= 0 && x < CK_WIDTH(source);
      for (int line = 0; line < lines; ++line) {
        const bool is_gap = is_inside && IS_GAP(CK_AT3(source, z, y + line, x));
        still_covered[line] = is_gap ? window : max(still_covered[line] - 1, 0);
      }
      if (i < first) continue;
      for (int line = 0; line < lines; ++line) {
        MARK(CK_AT3(dest, z, y + line, i), still_covered[line] > 0);
      }
    }
  }
}
