// Imaging weights. Samples are sorted by cell, so that each cell's sum has one writer and one order.

#include "radio/entries.cl"
#include "radio/samples.cl"
#include "radio/share.cl"

// lib/radio/weights.cpp mirrors this.
typedef struct {
  double_bits cells_per_u, cells_per_v;
  int width, height;
} CellGrid;

#define OUTSIDE 0x7fffffff

// Halves go away from zero.
INLINE int nearest_cell(double_bits coordinate, double_bits cells_per_unit, int cells) {
  const Fixed size = magnitude_of_product(coordinate, cells_per_unit);
  const ulong nearest = size.whole + (size.fraction >> 63);
  const bool is_huge = exponent_of(coordinate) + exponent_of(cells_per_unit) > 2 * 1023 + 32;
  if (is_huge || nearest > (cells - 1) / 2) return OUTSIDE;
  return is_negative(coordinate ^ cells_per_unit) ? -(int)nearest : (int)nearest;
}

// The cell's index in one polarisation, or OUTSIDE.
INLINE int index_of(const CellGrid* grid, long u, long v) {
  const ulong x = u + grid->width / 2, y = v + grid->height / 2;
  return x < grid->width && y < grid->height ? y * grid->width + x : OUTSIDE;
}

INLINE int cell_of(const CellGrid* grid, Baseline at) {
  return index_of(grid, nearest_cell(at.u, grid->cells_per_u, grid->width),
                  nearest_cell(at.v, grid->cells_per_v, grid->height));
}

INLINE int opposite_cell(const CellGrid* grid, int cell) { return 2 * index_of(grid, 0, 0) - cell; }

// Takes `uvw` or `cells`. A baseline is listed under the later of its two cells, and a skipped sample after
// all cells.
kernel void list_cells(const CellGrid grid, CK_VIEW(const double_bits, uvw), CK_VIEW(const int, cells),
                       CK_VIEW(const real, weights), global uint2* entries, global int* faults) {
  FOR_EACH_OWN(sample, CK_HEIGHT(weights)) {
    bool is_used = false;
    for (int p = 0; p < CK_WIDTH(weights) && (cells || is_finite_baseline(BASELINE_AT(uvw, sample))); ++p) {
      const real weight = usable_weight(CK_AT2(weights, sample, p), 0);
      if (weight < 0) faults[NEGATIVE_WEIGHT] = 1;
      is_used |= weight > 0;
    }
    int cell = grid.width * grid.height;
    if (is_used) {
      cell = cells ? index_of(&grid, CK_AT2(cells, sample, 0), CK_AT2(cells, sample, 1))
                   : cell_of(&grid, BASELINE_AT(uvw, sample));
      if (cell == OUTSIDE) faults[OUT_OF_RANGE] = 1;
      if (!cells) cell = max(cell, opposite_cell(&grid, cell));
    }
    entries[sample] = (uint2)(cell, sample);
  }
}

#define WEIGHT_OF_ENTRY(i) usable_weight(CK_AT1(weights, entries[i].y), 0)

// A crowded cell is summed in parts: each CHUNK of the list that lies in one cell.
kernel void sum_chunks(global const uint2* entries, uint length, CK_VIEW(const real, weights),
                       global real* chunk_sums) {
  const ulong first = get_global_id(0) * CHUNK;
  if (first + CHUNK > length || entries[first].x != entries[first + CHUNK - 1].x) return;
  Sum sum = {0, 0};
  for (int i = 0; i < CHUNK; ++i) add_to(&sum, WEIGHT_OF_ENTRY(first + i));
  chunk_sums[get_global_id(0)] = sum.value;
}

kernel void sum_cells(const CellGrid grid, global const uint2* entries, uint length,
                      CK_VIEW(const real, weights), global const real* chunk_sums, int adds_opposite,
                      CK_VIEW(real, sums)) {
  FOR_EACH_OWN(first, length) {
    const int cell = entries[first].x;
    if (cell == grid.width * grid.height || (first > 0 && entries[first - 1].x == cell)) continue;
    const bool is_crowded = first + CHUNK < length && entries[first + CHUNK].x == cell;
    const uint end = is_crowded ? first_with_key(entries, first, length, cell + 1) : 0;
    Sum sum = {0, 0};
    for (uint i = first; i < end || (i < length && entries[i].x == cell);) {
      const bool takes_chunk = i % CHUNK == 0 && i + CHUNK <= end;
      add_to(&sum, takes_chunk ? chunk_sums[i / CHUNK] : WEIGHT_OF_ENTRY(i));
      i += takes_chunk ? CHUNK : 1;
    }
    CK_AT1(sums, cell) += sum.value;
    if (adds_opposite) CK_AT1(sums, opposite_cell(&grid, cell)) += sum.value;
  }
}

kernel void density_weights(global const real* sums, long cells, real slope, real floor,
                            global real* densities) {
  FOR_EACH_OWN(cell, cells) densities[cell] = sums[cell] == 0 ? 0 : 1 / (slope * sums[cell] + floor);
}

kernel void apply_densities(const CellGrid grid, CK_VIEW(const double_bits, uvw),
                            CK_VIEW(const real, weights), global const real* densities,
                            CK_VIEW(real, products)) {
  FOR_EACH_OWN(sample, CK_HEIGHT(uvw)) {
    const Baseline at = BASELINE_AT(uvw, sample);
    const int cell = is_finite_baseline(at) ? cell_of(&grid, at) : OUTSIDE;
    for (long p = 0; p < CK_WIDTH(weights); ++p) {
      const real density = cell == OUTSIDE ? 0 : densities[p * grid.width * grid.height + cell];
      CK_AT2(products, sample, p) = usable_weight(CK_AT2(weights, sample, p), 0) * density;
    }
  }
}
