// Forward DFTs of up to MAX_RADIX values in registers. Every length is a constant once inlined, so only
// the arithmetic remains. `roots` holds exp(-2 pi i k / radix) as (re, im) pairs.
#pragma once

#include "fft/complex.cl"

// z times the k-th root.
INLINE clane rotated(clane z, int k, int radix, constant real* roots) {
  if (k == 0) return z;
  if (4 * k == radix) return times_minus_i(z);
  return times(z, spread((real2)(roots[2 * k], roots[2 * k + 1])));
}

INLINE void dft2(clane* a, clane* b) {
  const clane sum = plus(*a, *b);
  *b = minus(*a, *b);
  *a = sum;
}

INLINE void dft4(clane* v) {
  dft2(&v[0], &v[2]);
  dft2(&v[1], &v[3]);
  const clane even = v[2];
  const clane odd = times_minus_i(v[3]);
  v[2] = minus(v[0], v[1]);
  v[0] = plus(v[0], v[1]);
  v[1] = plus(even, odd);
  v[3] = minus(even, odd);
}

INLINE void dft8(clane* v, int radix, constant real* roots) {
  clane even[4] = {v[0], v[2], v[4], v[6]};
  clane odd[4] = {v[1], v[3], v[5], v[7]};
  dft4(even);
  dft4(odd);
  UNROLLED (k, 4) {
    v[k] = even[k];
    v[k + 4] = rotated(odd[k], k * radix / 8, radix, roots);
    dft2(&v[k], &v[k + 4]);
  }
}

// Values j and n - j share their cosines and sines, which halves the multiplications.
INLINE void dft_odd(clane* v, int n, int radix, constant real* roots) {
  clane sums[MAX_RADIX / 2 + 1];
  clane differences[MAX_RADIX / 2 + 1];
  const clane first = v[0];
  UNROLLED (j, n / 2) {
    sums[j] = plus(v[j + 1], v[n - 1 - j]);
    differences[j] = minus(v[j + 1], v[n - 1 - j]);
    v[0] = plus(v[0], sums[j]);
  }
  UNROLLED (k, n / 2) {
    clane cosines = first;
    clane sines;
    UNROLLED (j, n / 2) {
      constant real* root = roots + 2 * ((j + 1) * (k + 1) % n) * (radix / n);
      cosines = plus_scaled(cosines, sums[j], root[0]);
      sines = j == 0 ? scaled(differences[j], root[1]) : plus_scaled(sines, differences[j], root[1]);
    }
    v[k + 1] = minus(cosines, times_minus_i(sines));
    v[n - 1 - k] = plus(cosines, times_minus_i(sines));
  }
}

// n is 1, 2, 4, 8 or an odd prime, and divides `radix`.
INLINE void dft_base(clane* v, int n, int radix, constant real* roots) {
  if (n == 2) dft2(&v[0], &v[1]);
  if (n == 4) dft4(v);
  if (n == 8) dft8(v, radix, roots);
  if (n % 2 == 1 && n > 1) dft_odd(v, n, radix, roots);
}

// A radix is a product of two base lengths, `rows` being the smaller. Coprime ones need no twiddles.
INLINE void dft(clane* v, int radix, int rows, constant real* roots) {
  const int columns = radix / rows;
  const bool coprime = rows == 1 || columns % rows != 0;
  clane table[MAX_RADIX];
  UNROLLED (x, columns) {
    clane column[5];
    UNROLLED (y, rows) column[y] = v[coprime ? (y * columns + x * rows) % radix : y * columns + x];
    dft_base(column, rows, radix, roots);
    UNROLLED (y, rows) table[y * columns + x] = rotated(column[y], coprime ? 0 : x * y, radix, roots);
  }
  UNROLLED (y, rows) dft_base(table + y * columns, columns, radix, roots);
  UNROLLED (k, radix) v[k] = table[k % rows * columns + (coprime ? k % columns : k / rows)];
}
