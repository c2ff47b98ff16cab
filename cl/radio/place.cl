// Where a sample's kernel lies on the grid and among the w planes. lib/radio/tiled_samples.cpp mirrors
// Placing.
#pragma once

#include "radio/samples.cl"

typedef PASTE(REAL, 4) real4;

typedef struct {
  double_bits pixel_l, pixel_m;
  double_bits planes_per_w;  // 0 without the w term.
  double_bits middle_depth;  // What the planes leave out of n - 1.
  double_bits max_w;
  int width, height;
  int support;
  int planes;  // That a kernel can start on.
} Placing;

// The kernel's first cell on each axis, and the argument of its polynomials there, from -1 to 1.
typedef struct {
  int x, y, plane;
  real offset_x, offset_y, offset_w;
  bool is_mirrored;
} Place;

// A sample's part in one tile is packed into a real4: the three offsets, then this integer.
#define PLACE_BIAS 16
INLINE real pack_corner(int x, int y, int plane) {
  return (x + PLACE_BIAS) | (y + PLACE_BIAS) << 8 | (plane & 0xff) << 16;
}
INLINE int corner_x(int packed) { return (packed & 0xff) - PLACE_BIAS; }
INLINE int corner_y(int packed) { return (packed >> 8 & 0xff) - PLACE_BIAS; }
INLINE int planes_past_corner(int packed, int plane) { return (plane - (packed >> 16)) & 0xff; }

#if LANES == 1
INLINE real offset_of(ulong fraction) { return 2 * signed_long_turns(fraction ^ TOP_BIT); }

// The grid has its origin in the middle, and wraps.
INLINE int first_cell(ulong turns, int cells, int support, real* offset) {
  const ulong from_edge = turns ^ TOP_BIT;
  const int cell = ((from_edge >> 32) * cells + ((from_edge & LOW_HALF) * cells >> 32)) >> 32;
  const ulong fraction = from_edge * cells;
  *offset = offset_of(support % 2 ? fraction ^ TOP_BIT : fraction);
  const int first = cell - support / 2 + (support % 2 ? (int)(fraction >> 63) : 1);
  return first < 0 ? first + cells : first;
}

// Mirroring samples to w >= 0 halves the planes. Without planes, v >= 0 halves the rows.
INLINE Place place_of(const Placing* placing, Baseline at) {
  Place place;
  place.is_mirrored = IS_NEGATIVE(placing->planes_per_w ? at.w : at.v);
  const ulong sign = place.is_mirrored ? TOP_BIT : 0;
  place.x =
      first_cell(turns_of(at.u ^ sign, placing->pixel_l), placing->width, placing->support, &place.offset_x);
  place.y =
      first_cell(turns_of(at.v ^ sign, placing->pixel_m), placing->height, placing->support, &place.offset_y);
  const Fixed depth = magnitude_of_product(at.w, placing->planes_per_w);
  place.plane = depth.whole;
  place.offset_w = offset_of(depth.fraction);
  return place;
}

// What a sample's value is multiplied by, before it is mirrored. Signs that alternate from cell to cell move
// the image to the middle of the transform; the kernel's polynomials carry them on.
INLINE clane factor_of(const Placing* placing, Baseline at, Place place) {
  const ulong alternation = (place.x ^ place.y) & 1 ? TOP_BIT : 0;
  return rotation(signed_long_turns(turns_of(at.w, placing->middle_depth) ^ alternation));
}
#endif
