// A spectrogram's store hook: leaves each bin's level in its real part. Integer 0 is the Nyquist bin, or 0.
#pragma once

#include "fft/hooks.cl"

// LEVEL: see SpectrogramScale.
#define AMPLITUDE 0
#define DENSITY 1
#define DECIBELS 2

// A square keeps its precision between 1 / SAFE_SQUARE and that. RESCALING brings any other value there.
#if REAL_IS_DOUBLE
#define SAFE_SQUARE 0x1p960
#define RESCALING 0x1p600
#else
#define SAFE_SQUARE 0x1p100f
#define RESCALING 0x1p99f
#endif

// Several times as fast as hypot(), while all values are of ordinary size.
INLINE void take_moduli(clane* values, int count) {
  lane least = SAFE_SQUARE, sum = 0;
  UNROLLED (i, count) {
    const lane square = squared_modulus(values[i]);
    least = LANES == 1 ? fmin(least, square) : square < least ? square : least;
    sum += square;
  }
  if (!ANY_LANE(least < 1 / SAFE_SQUARE || sum > SAFE_SQUARE)) {
    UNROLLED (i, count) values[i].re = sqrt(squared_modulus(values[i]));
    return;
  }
  UNROLLED (i, count) {
    const lane square = squared_modulus(values[i]);
    const lane_mask is_small = square < 1 / SAFE_SQUARE;
    const lane_mask is_large = square > SAFE_SQUARE;
    const lane there = is_small ? (lane)RESCALING : is_large ? (lane)(1 / RESCALING) : (lane)1;
    const lane back = is_small ? (lane)(1 / RESCALING) : is_large ? (lane)RESCALING : (lane)1;
    values[i].re = sqrt(squared_modulus(scaled(values[i], there))) * back;
  }
}

// The window's scale doubles every bin's power, but bin 0 and the Nyquist bin have no mirror image.
INLINE lane shares_of_power(const fft_pass* pass, const cursor* lines, int n) {
  const int nyquist = pass->hook->integers[0];
  if (DEST_STEP == 1) return n == 0 || n == nyquist ? 0.5f : 1;
  lane_values shares;
  UNROLLED (i, LANES) {
    const int bin = lines[i].origin + n * DEST_STEP;
    shares.each[i] = bin == 0 || bin == nyquist ? 0.5f : 1;
  }
  return shares.all;
}

INLINE void dest_hook(const fft_pass* pass, const cursor* lines, int line, clane* values, int count,
                      int first, int step) {
  if (LEVEL != DENSITY) take_moduli(values, count);
  if (LEVEL == AMPLITUDE) return;
  UNROLLED (i, count) {
    const lane shares = shares_of_power(pass, lines, first + i * step);
    values[i].re = LEVEL == DENSITY
                       ? shares * squared_modulus(values[i])
                       : 20 * log10(values[i].re * (shares == 1 ? (lane)1 : (lane)sqrt((real)0.5f)));
  }
}
