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

// `axes` holds each one's extent and shift, the last axis first. Both views are contiguous lines.
kernel void roll(CK_VIEW(const given_value, from), CK_VIEW(RESULT, to), global const long2* axes, int rank) {
  const long end = min((long)(get_global_id(0) + 1) * RUN, CK_WIDTH(to));
  for (long first = get_global_id(0) * RUN, count; first < end; first += count) {
    count = end - first;
    long source = 0;
    long rest = first;
    long stride = 1;
    for (int axis = 0; axis < rank; ++axis) {
      const long extent = axes[axis].x;
      const long index = rest % extent;
      const long origin = index - axes[axis].y + (index < axes[axis].y ? extent : 0);
      if (axis == 0) count = min(count, extent - max(index, origin));
      source += origin * stride;
      stride *= extent;
      rest /= extent;
    }
    for (long i = 0; i < count; ++i)
      to[to_layout.offset + first + i] = PART(WIDENED(from[from_layout.offset + source + i]));
  }
}
