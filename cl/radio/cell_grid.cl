// The cells of the imaging weights. lib/radio/weights.cpp mirrors CellGrid.
#pragma once

#include "radio/samples.cl"

typedef struct {
  double_bits cells_per_u, cells_per_v;
  int width, height;
} CellGrid;

#define OUTSIDE 0x7fffffffUL

// A signed cell's index in one polarisation, or OUTSIDE.
INLINE lane_ulong index_of(const CellGrid* grid, lane_ulong u, lane_ulong v) {
  const ulong width = grid->width, height = grid->height;
  const lane_ulong x = u + width / 2, y = v + height / 2;
  return x < width && y < height ? y * width + x : (lane_ulong)OUTSIDE;
}

INLINE uint opposite_cell(const CellGrid* grid, uint cell) {
  return 2u * (grid->height / 2 * grid->width + grid->width / 2) - cell;
}

// Halves go away from zero.
INLINE lane_ulong nearest_cell(lane_ulong coordinates, double_bits cells_per_unit, ulong cells) {
  const lane_ulong nearest = nearest_whole(magnitude_of_product(coordinates, cells_per_unit));
  const lane_ulong exponents = EXPONENT_OF(coordinates) + EXPONENT_OF(cells_per_unit);
  const lane_ulong cell = IS_NEGATIVE(coordinates) ? -nearest : nearest;
  return exponents > 2 * 1023UL + 32 || nearest > (cells - 1) / 2 ? (lane_ulong)OUTSIDE : cell;
}

// Of samples first, first + 1, ...
INLINE lane_ulong cells_of(const CellGrid* grid, CK_VIEW(const double_bits, uvw), long first) {
  return index_of(grid,
                  nearest_cell(load_coordinates(uvw, uvw_layout, first, 0), grid->cells_per_u, grid->width),
                  nearest_cell(load_coordinates(uvw, uvw_layout, first, 1), grid->cells_per_v, grid->height));
}
