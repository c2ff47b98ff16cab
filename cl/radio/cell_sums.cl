// Sums weights that are sorted by cell, so that each cell has one writer and one order.

#include "radio/cell_grid.cl"
#include "radio/entries.cl"
#include "radio/share.cl"

// In a loop of its own, so that its cache misses overlap.
kernel void order_weights(global const uint2* restrict entries, uint length, CK_VIEW(const real, weights),
                          global real* restrict ordered) {
  FOR_EACH_OWN(i, length) ordered[i] = usable_weight(CK_AT1(weights, entries[i].y), 0);
}

// A crowded cell is summed in parts: each CHUNK of the list that lies in one cell.
kernel void sum_chunks(global const uint2* entries, uint length, global const real* weights,
                       global real* chunk_sums) {
  const ulong first = get_global_id(0) * CHUNK;
  if (first + CHUNK > length || entries[first].x != entries[first + CHUNK - 1].x) return;
  Sum sum = {0, 0};
  for (int i = 0; i < CHUNK; ++i) add_to(&sum, weights[first + i]);
  chunk_sums[get_global_id(0)] = sum.value;
}

kernel void sum_cells(const CellGrid grid, global const uint2* entries, uint length,
                      global const real* weights, global const real* chunk_sums, int adds_opposite,
                      CK_VIEW(real, sums)) {
  FOR_EACH_OWN(first, length) {
    const int cell = entries[first].x;
    if (cell == grid.width * grid.height || (first > 0 && entries[first - 1].x == cell)) continue;
    const bool is_crowded = first + CHUNK < length && entries[first + CHUNK].x == cell;
    const uint end = is_crowded ? first_with_key(entries, first, length, cell + 1) : 0;
    Sum sum = {0, 0};
    for (uint i = first; i < end || (i < length && entries[i].x == cell);) {
      const bool takes_chunk = i % CHUNK == 0 && i + CHUNK <= end;
      add_to(&sum, takes_chunk ? chunk_sums[i / CHUNK] : weights[i]);
      i += takes_chunk ? CHUNK : 1;
    }
    CK_AT1(sums, cell) += sum.value;
    if (adds_opposite) CK_AT1(sums, opposite_cell(&grid, cell)) += sum.value;
  }
}
