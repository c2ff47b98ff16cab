// Complex arithmetic on lanes.
#pragma once

#include "runtime/lanes.cl"

// A complex number as it lies in memory.
typedef PASTE(REAL, 2) real2;

typedef struct __attribute__((aligned(2 * sizeof(lane)))) {
  lane re;
  lane im;
} clane;

INLINE clane make_complex(lane re, lane im) {
  clane z;
  z.re = re;
  z.im = im;
  return z;
}

INLINE clane spread(real2 z) { return make_complex((lane)z.x, (lane)z.y); }
INLINE clane plus(clane a, clane b) { return make_complex(a.re + b.re, a.im + b.im); }
INLINE clane minus(clane a, clane b) { return make_complex(a.re - b.re, a.im - b.im); }
INLINE clane scaled(clane z, lane factor) { return make_complex(z.re * factor, z.im * factor); }
INLINE clane conjugate(clane z) { return make_complex(z.re, -z.im); }
INLINE lane squared_modulus(clane z) { return z.re * z.re + z.im * z.im; }
INLINE clane times_minus_i(clane z) { return make_complex(z.im, -z.re); }

// The forward transform of swapped values, swapped back, is the inverse transform.
INLINE clane swapped(clane z) { return make_complex(z.im, z.re); }

INLINE clane times(clane a, clane b) {
  return make_complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

INLINE clane plus_scaled(clane sum, clane z, real factor) {
  return make_complex(sum.re + z.re * factor, sum.im + z.im * factor);
}
