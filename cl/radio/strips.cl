// The gridder keeps images in strips of STRIP columns, as [strip, y, column], so that the transform of a few
// columns finds its pixels side by side.
#pragma once

#include "radio/turns.cl"

// The phase that half a step from plane to plane gives a pixel. Rows are counted from the middle one.
typedef PASTE(u, REAL_SIZED_INT) half_step;
#define BEYOND_HORIZON ((half_step)1 << (TURN_BITS - 1))

INLINE long strip_index(int rows, int y, uint x) {
  return ((long)(x / STRIP) * rows + y) * STRIP + x % STRIP;
}

INLINE int from_middle(int height, int y) { return y < height / 2 ? height / 2 - y : y - height / 2; }
