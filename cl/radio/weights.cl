// Imaging weights: all but the sums in each cell, which are in radio/cell_sums.cl.

#include "radio/cell_grid.cl"
#include "radio/share.cl"

#define FOR_EACH_IN_LANE(i, first, count) for (int i = 0; i < LANES && (first) + i < (count); ++i)

// Takes `uvw` or `cells`. A baseline is listed under the later of its two cells, and a skipped sample after
// all cells.
kernel void list_cells(const CellGrid grid, CK_VIEW(const double_bits, uvw), CK_VIEW(const int, cells),
                       CK_VIEW(const real, weights), global uint2* restrict entries,
                       global int* restrict faults) {
  FOR_EACH_OWN(own, (CK_HEIGHT(weights) + LANES - 1) / LANES) {
    const long first = own * LANES;
    lane_ulongs u = {0}, v = {0};
    if (cells) FOR_EACH_IN_LANE(i, first, CK_HEIGHT(cells)) {
        u.each[i] = CK_AT2(cells, first + i, 0);
        v.each[i] = CK_AT2(cells, first + i, 1);
      }
    const lane_ulongs found = {cells ? index_of(&grid, u.all, v.all)
                                     : cells_of(&grid, uvw, uvw_layout, first)};
    FOR_EACH_IN_LANE(i, first, CK_HEIGHT(weights)) {
      const long sample = first + i;
      const bool has_place = cells || is_finite_baseline(BASELINE_AT(uvw, sample));
      bool is_used = false;
      UNROLLED (p, POLARISATIONS) {
        const real weight = has_place ? usable_weight(CK_AT2(weights, sample, p), 0) : 0;
        if (weight < 0) faults[NEGATIVE_WEIGHT] = 1;
        is_used |= weight > 0;
      }
      const uint cell = found.each[i], later = cells ? cell : max(cell, opposite_cell(&grid, cell));
      if (is_used && cell == OUTSIDE) faults[OUT_OF_RANGE] = 1;
      entries[sample] = (uint2)(is_used ? later : grid.width * grid.height, sample);
    }
  }
}

// With t = scale * sum and d = 1 / (slope * t + floor): the sums of t, t^2, t d and t d^2,
// as [4, work-item, lane].
kernel void sum_moments(global const real* sums, long cells, real scale, real slope, real floor,
                        global real* moments) {
  Sum totals[4];
  UNROLLED (i, 4) totals[i].value = totals[i].excess = 0;
  FOR_EACH_OWN(own, (cells + LANES - 1) / LANES) {
    const long first = own * LANES;
    lane_values found = {first + LANES <= cells ? LOAD_LANE(sums + first) : (lane)0};
    if (first + LANES > cells) FOR_EACH_IN_LANE(i, first, cells) found.each[i] = sums[first + i];
    const lane t = scale * found.all, d = t == 0 ? (lane)0 : 1 / (slope * t + floor);
    add_to(&totals[0], t);
    add_to(&totals[1], t * t);
    add_to(&totals[2], t * d);
    add_to(&totals[3], t * d * d);
  }
  UNROLLED (i, 4) STORE_LANE(totals[i].value, moments + (i * get_global_size(0) + get_global_id(0)) * LANES);
}

kernel void density_weights(global const real* sums, long cells, real slope, real floor,
                            global real* densities) {
  FOR_EACH_OWN(cell, cells) densities[cell] = sums[cell] == 0 ? 0 : 1 / (slope * sums[cell] + floor);
}

kernel void apply_densities(const CellGrid grid, CK_VIEW(const double_bits, uvw),
                            CK_VIEW(const real, weights), global const real* restrict densities,
                            CK_VIEW(real, products)) {
  FOR_EACH_OWN(own, (CK_HEIGHT(uvw) + LANES - 1) / LANES) {
    const long first = own * LANES;
    const lane_ulongs found = {cells_of(&grid, uvw, uvw_layout, first)};
    UNROLLED (p, POLARISATIONS) {
      // These loads miss the cache, and overlap only if nothing lies between them.
      real factors[LANES];
      UNROLLED (i, LANES)
        factors[i] =
            found.each[i] == OUTSIDE ? 0 : densities[(long)p * grid.width * grid.height + found.each[i]];
      FOR_EACH_IN_LANE(i, first, CK_HEIGHT(uvw)) {
        const real weight = usable_weight(CK_AT2(weights, first + i, p), 0);
        CK_AT2(products, first + i, p) =
            is_finite_baseline(BASELINE_AT(uvw, first + i)) ? weight * factors[i] : 0;
      }
    }
  }
}
