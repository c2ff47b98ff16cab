// A block of a periodic box's half spectrum, and its wavenumbers. lib/ops/mode_grid.hpp is the host's side.
// Whole shells of modes can lie within a float's rounding of an edge, so squared wavenumbers are the bits
// of doubles, which any device can compare and add as integers.
#pragma once

#include "runtime/lanes.cl"

typedef PASTE(REAL, 2) mode_value;

typedef struct {
  long length[3];        // Of the box.
  long corner[3];        // Of the block.
  long first_square[3];  // Where each axis's table starts.
} mode_grid;

#define MODE_PARAMETERS \
  const mode_grid grid, global const ulong *restrict squares, CK_VIEW(const mode_value, block)

// Rounds down. A zero counts as the smallest normal number.
INLINE ulong add_squares(ulong a, ulong b) {
  const ulong one = 1UL << 52;
  const ulong larger = a > b ? a : b;
  const ulong smaller = a > b ? b : a;
  const uint shift = (uint)(larger >> 52) - (uint)(smaller >> 52);
  const ulong digits = (larger % one | one) + ((smaller % one | one) >> (shift < 63 ? shift : 63));
  return larger / one * one + (digits < 2 * one ? digits - one : digits / 2);
}

INLINE real rounded_square(ulong square) {
#if REAL_IS_DOUBLE
  return as_double(square);
#else
  const long bits = (long)((square + (1 << 28)) >> 29) - ((1023L - 127) << 23);
  return as_float(bits > 0 ? (int)bits : 0);
#endif
}

// Where a block spans a whole axis, bins n and -n have the same wavenumber and are visited together.
INLINE long distinct_bins(long extent, long length) { return extent == length ? length / 2 + 1 : extent; }

// Four rows that mirror each other. Where there are only two or one, they are repeated.
typedef struct {
  long z[2];
  long y[2];
  int distinct;
  ulong square;
  global const ulong* column_squares;
} row_set;

INLINE row_set find_rows(const mode_grid* grid, global const ulong* squares, const ck_layout* block,
                         uint row) {
  const uint height = distinct_bins(block->extent[2], grid->length[1]);
  const long index[2] = {row / height, row % height};
  long mirror[2];
  ulong square[2];
  UNROLLED (axis, 2) {
    const long length = grid->length[axis];
    const long bin = grid->corner[axis] + index[axis];
    mirror[axis] = block->extent[1 + axis] == length && bin > 0 ? length - bin : index[axis];
    square[axis] = squares[grid->first_square[axis] + (2 * bin < length ? bin : length - bin)];
  }
  const row_set rows = {{index[0], mirror[0]},
                        {index[1], mirror[1]},
                        (index[0] == mirror[0] ? 1 : 2) * (index[1] == mirror[1] ? 1 : 2),
                        add_squares(square[0], square[1]),
                        squares + grid->first_square[2] + grid->corner[2]};
  return rows;
}

#define MIRROR_IMAGE(view, rows, image, x) CK_AT3(view, (rows).z[(image) / 2], (rows).y[(image) % 2], x)
