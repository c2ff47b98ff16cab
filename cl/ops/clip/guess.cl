// A centre for the first pass, from a few values. It only has to be good enough to save a repeat.
#pragma once

#include "ops/clip/samples.cl"

#define GUESS_VALUES 12

// The median of four medians of three, passing over NaN. Zero is the better centre unless it lies well
// outside them, and no finite value overflows when the result is subtracted from it.
INLINE lane guess_centre(const lane values[GUESS_VALUES]) {
  lane medians[4];
  UNROLLED (i, 4) {
    const lane a = values[i], b = values[i + 4], c = values[i + 8];
    medians[i] = fmin(fmax(a, b), fmax(fmin(a, b), c));
  }
  const lane low[2] = {fmin(medians[0], medians[1]), fmin(medians[2], medians[3])};
  const lane high[2] = {fmax(medians[0], medians[1]), fmax(medians[2], medians[3])};
  // Halved first: on PoCL 7 a sum that overflows passes the test below.
  const lane centre = 0.5f * fmax(low[0], low[1]) + 0.5f * fmin(high[0], high[1]);
  const lane range = fmax(high[0], high[1]) - fmin(low[0], low[1]);
  return fabs(centre) > 1.5f * range && fabs(centre) < 0x1p100f ? centre : 0;
}

// The same for every member.
INLINE lane guess_centre_of(const Samples* samples) {
  const Picks picks = {0, max(samples->length / GUESS_VALUES, 1), 0};
  lane values[GUESS_VALUES];
  load_picks(values, GUESS_VALUES, samples, picks);
  clean(values, GUESS_VALUES, samples, picks);
  return guess_centre(values);
}
