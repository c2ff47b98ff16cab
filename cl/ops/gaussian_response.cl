// A Gaussian's transform, for fft/multiply_response.cl. The exponent comes as a sum of two squares, which
// cannot cancel however elongated the Gaussian is.
#pragma once

#include "runtime/lanes.cl"

INLINE lane response(const real* parameters, const lane* frequency) {
  const lane along = parameters[0] * frequency[2] + parameters[1] * frequency[1];
  const lane across = parameters[2] * frequency[1];
  const lane exponent = along * along + across * across;
  // Smaller gains change nothing, and would make denormals, which are slow on CPUs.
  const real cap = REAL_IS_DOUBLE ? 120 : 50;
  return exp2(-(exponent < cap ? exponent : cap));
}
