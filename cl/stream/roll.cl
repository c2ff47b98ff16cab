// Copies real or complex values, rolled as by numpy.roll. A work-item takes RUN elements. The result is
// complex, and LANES is 1, unless PART names one of the functions below.

#include "runtime/lanes.cl"

typedef PASTE(REAL, 2) complex_value;

#if FROM_COMPLEX
typedef complex_value given_value;
#define WIDENED(value) (value)
#else
typedef real given_value;
#define WIDENED(value) (complex_value)(value, 0)
#endif

INLINE lane real_part(lane x, lane y) { return x; }
INLINE lane imaginary_part(lane x, lane y) { return y; }
INLINE lane amplitude(lane x, lane y) { return hypot(x, y); }
INLINE lane power(lane x, lane y) { return x * x + y * y; }
INLINE lane phase(lane x, lane y) { return atan2(y, x); }

#ifdef PART
typedef real result_value;
#else
typedef complex_value result_value;
#endif

INLINE void copy_run(global const given_value* from, long step, real imaginary_sign, global result_value* to,
                     long count) {
  for (long first = 0; first < count; first += LANES) {
#ifdef PART
    lane_values x, y;
    UNROLLED (i, LANES) {
      const complex_value value = from[min(first + i, count - 1) * step];
      x.each[i] = value.x;
      y.each[i] = value.y;
    }
    const lane_values parts = {PART(x.all, imaginary_sign * y.all)};
    UNROLLED (i, LANES) to[min(first + i, count - 1)] = parts.each[i];
#else
    to[first] = WIDENED(from[first * step]) * (complex_value)(1, imaginary_sign);
#endif
  }
}

typedef struct {
  long extent;
  long stored_extent;  // less on the halved axis of a half spectrum, which is the first to be mirrored
  long shift;
  long is_mirrored;
} roll_axis;

// The last axis comes first in `axes`. Both views are contiguous lines.
kernel void roll(CK_VIEW(const given_value, from), CK_VIEW(result_value, to), global const roll_axis* axes,
                 int rank) {
  const long end = min((long)(get_global_id(0) + 1) * RUN, CK_WIDTH(to));
  for (long first = get_global_id(0) * RUN, count; first < end; first += count) {
    count = end - first;
    long source = 0;
    long rest = first;
    long stride = 1;
    bool is_missing = false;  // from a half spectrum, which has its conjugate at minus its index
    for (int n = 0; n < rank; ++n) {
      const roll_axis axis = axes[n];
      const long index = rest % axis.extent;
      const long origin = index - axis.shift + (index < axis.shift ? axis.extent : 0);
      is_missing = is_missing || origin >= axis.stored_extent;
      if (n == 0)
        count =
            min(count, min(axis.extent - index, (is_missing ? axis.extent : axis.stored_extent) - origin));
      source += (is_missing && axis.is_mirrored && origin > 0 ? axis.extent - origin : origin) * stride;
      stride *= axis.stored_extent;
      rest /= axis.extent;
    }
    copy_run(from + from_layout.offset + source, is_missing && axes[0].is_mirrored ? -1 : 1,
             is_missing ? -1 : 1, to + to_layout.offset + first, count);
  }
}
