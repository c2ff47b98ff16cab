// Copies real or complex values, rolled as by numpy.roll. PART names one of the functions below, which
// gives a RESULT. A work-item takes RUN elements.

#include "runtime/lanes.cl"

typedef PASTE(REAL, 2) complex_value;

#if FROM_COMPLEX
typedef complex_value given_value;
#define WIDENED(value) (value)
#else
typedef real given_value;
#define WIDENED(value) (complex_value)(value, 0)
#endif

INLINE complex_value both(complex_value z) { return z; }
INLINE real real_part(complex_value z) { return z.x; }
INLINE real imaginary_part(complex_value z) { return z.y; }
INLINE real power(complex_value z) { return z.x * z.x + z.y * z.y; }
INLINE real phase(complex_value z) { return atan2(z.y, z.x); }
// hypot() is slow, and needed only where the squares leave the range of float.
INLINE real amplitude(complex_value z) {
  const real square = power(z);
  return square > 1e-30f && square < 1e38f ? sqrt(square) : hypot(z.x, z.y);
}

typedef struct {
  long extent;
  long stored_extent;  // less on the halved axis of a half spectrum, which is the first to be mirrored
  long shift;
  long is_mirrored;
} roll_axis;

// The last axis comes first in `axes`. Both views are contiguous lines.
kernel void roll(CK_VIEW(const given_value, from), CK_VIEW(RESULT, to), global const roll_axis* axes,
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
    const long step = is_missing && axes[0].is_mirrored ? -1 : 1;
    const complex_value signs = {1, is_missing ? -1 : 1};
    for (long i = 0; i < count; ++i)
      to[to_layout.offset + first + i] = PART(signs * WIDENED(from[from_layout.offset + source + i * step]));
  }
}
