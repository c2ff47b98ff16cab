// What the isotropic windows share. Each is a function of x squared, where x is the wavenumber times the
// radius and the window's own constant.
#pragma once

#include "runtime/lanes.cl"

INLINE lane window(lane square);

INLINE lane at_most(lane value, real limit) { return value < limit ? value : limit; }

// For fft/multiply_response.cl. The parameters turn each axis's frequency into its part of x.
INLINE lane response(const real* parameters, const lane* frequency) {
  lane square = 0;
  UNROLLED (axis, 3) {
    const lane part = parameters[axis] * frequency[axis];
    square += part * part;
  }
  return window(square);
}
