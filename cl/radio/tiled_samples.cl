// Lists the samples of each tile of the grid. An entry's key is tile * planes + first plane. Its payload is
// 4 * sample + part, where the part's bits say that the kernel starts in the tile to the left, or above.

#include "radio/entries.cl"
#include "radio/place.cl"
#include "radio/share.cl"

// A sample's code is 4 * key + the edges of its first tile that its kernel crosses.
#define SKIPPED 0xffffffffu

// Also sums the weights, as [polarisation, work-item]. For gathering, a sample stays in its first tile.
kernel void locate(const Placing placing, CK_VIEW(const double_bits, uvw), CK_VIEW(const real2, values),
                   CK_VIEW(const real, weights), int polarisations, int spreads, global uint* restrict codes,
                   global real* restrict sums, global int* restrict faults) {
  Sum totals[MOST_POLARISATIONS] = {{0, 0}, {0, 0}, {0, 0}, {0, 0}};
  FOR_EACH_OWN(sample, CK_HEIGHT(uvw)) {
    const Baseline at = BASELINE_AT(uvw, sample);
    bool is_used = false;
    UNROLLED (p, MOST_POLARISATIONS) {
      if (p >= polarisations || !is_finite_baseline(at)) continue;
      const real weight = usable_weight(WEIGHT_AT(weights, sample, p), VALUE_AT(values, sample, p));
      if (weight < 0) faults[NEGATIVE_WEIGHT] = 1;
      add_to(&totals[p], weight);
      is_used |= weight > 0;
    }
    if (is_used && (at.w & ~TOP_BIT) > placing.max_w) faults[OUT_OF_RANGE] = 1;

    const Place place = place_of(&placing, at);
    const uint x = place.x, y = place.y;
    const uint key = (y / TILE * (placing.width / TILE) + x / TILE) * placing.planes + place.plane;
    const uint edges = (x % TILE + placing.support > TILE) | (y % TILE + placing.support > TILE) << 1;
    codes[sample] = is_used ? 4 * key + (spreads ? edges : 0) : SKIPPED;
  }
  UNROLLED (p, MOST_POLARISATIONS) {
    if (p < polarisations) sums[p * get_global_size(0) + get_global_id(0)] = totals[p].value;
  }
}

#define FOR_EACH_OF_RUN(i) \
  for (uint i = get_global_id(0) * LIST_RUN, end = min(i + LIST_RUN, samples); i < end; ++i)

kernel void count_entries(global const uint* codes, uint samples, global uint* counts) {
  uint count = 0;
  FOR_EACH_OF_RUN(i) count += codes[i] == SKIPPED ? 0 : (1 + (codes[i] & 1)) * (1 + (codes[i] >> 1 & 1));
  if (get_global_id(0) <= (samples + LIST_RUN - 1) / LIST_RUN) counts[get_global_id(0)] = count;
}

kernel void list_entries(const Placing placing, global const uint* codes, uint samples,
                         global const uint* starts, global uint2* entries) {
  if (get_global_id(0) * LIST_RUN >= samples) return;
  global uint2* next = entries + starts[get_global_id(0)];
  const uint row = placing.width / TILE * placing.planes, all = placing.height / TILE * row;
  FOR_EACH_OF_RUN(i) {
    const uint code = codes[i], key = code / 4;
    if (code == SKIPPED) continue;
    *next++ = (uint2)(key, 4 * i);
    if (code % 4 == 0) continue;
    const uint right = key % row + placing.planes < row ? placing.planes : placing.planes - row;
    const uint down = key + row < all ? row : row - all;
    if (code & 1) *next++ = (uint2)(key + right, 4 * i + 1);
    if (code & 2) *next++ = (uint2)(key + down, 4 * i + 2);
    if (code % 4 == 3) *next++ = (uint2)(key + right + down, 4 * i + 3);
  }
}

// For each first plane, the largest -x, -y, x and y of its tiles.
kernel void bound_tiles(const Placing placing, global const uint2* entries, uint length,
                        global int4* bounds) {
  FOR_EACH_OWN(i, length) {
    const uint key = entries[i].x;
    if (i > 0 && entries[i - 1].x == key) continue;
    const int tile = key / placing.planes, x = tile % (placing.width / TILE),
              y = tile / (placing.width / TILE);
    global int4* bound = bounds + key % placing.planes;
    // A stale value only costs a needless atomic.
    const int4 known = *(volatile global int4*)bound;
    if (-x > known.s0) atomic_max((global int*)bound, -x);
    if (-y > known.s1) atomic_max((global int*)bound + 1, -y);
    if (x > known.s2) atomic_max((global int*)bound + 2, x);
    if (y > known.s3) atomic_max((global int*)bound + 3, y);
  }
}

// The entries of each tile whose first plane is one of `planes`. `tiles` holds the first x and y, then the
// ends.
kernel void find_ranges(const Placing placing, global const uint2* entries, uint length, int4 tiles,
                        int2 planes, global uint2* ranges) {
  const int x = tiles.s0 + get_global_id(0), y = tiles.s1 + get_global_id(1);
  if (x >= tiles.s2) return;
  const uint tile = y * (placing.width / TILE) + x;
  ranges[tile] = (uint2)(first_with_key(entries, 0, length, tile * placing.planes + planes.s0),
                         first_with_key(entries, 0, length, tile * placing.planes + planes.s1));
}

// Sets each entry's place, and its weighted value in one polarisation; for gathering, 0.
kernel void fill_entries(const Placing placing, global const uint2* entries, uint length,
                         CK_VIEW(const double_bits, uvw), CK_VIEW(const real2, values),
                         CK_VIEW(const real, weights), int polarisation, int spreads,
                         global real4* restrict places, global real2* restrict amounts) {
  FOR_EACH_OWN(i, length) {
    const uint sample = entries[i].y / 4, part = entries[i].y % 4;
    const Baseline at = BASELINE_AT(uvw, sample);
    const Place place = place_of(&placing, at);
    const int x = (uint)place.x % TILE - (part & 1 ? TILE : 0),
              y = (uint)place.y % TILE - (part & 2 ? TILE : 0);
    places[i] = (real4)(place.offset_x, place.offset_y, place.offset_w, pack_corner(x, y, place.plane));

    const real2 value = VALUE_AT(values, sample, polarisation);
    const real weight = spreads ? usable_weight(WEIGHT_AT(weights, sample, polarisation), value) : 0;
    const clane amount = times(spread(weight > 0 ? value * weight : 0), factor_of(&placing, at, place));
    amounts[i] = (real2)(amount.re, place.is_mirrored ? -amount.im : amount.im);
  }
}

// The way back, once the amounts have been gathered.
kernel void return_entries(const Placing placing, global const uint2* entries, uint length,
                           CK_VIEW(const double_bits, uvw), global const real2* amounts,
                           CK_VIEW(real2, values), int polarisation, int subtracts) {
  FOR_EACH_OWN(i, length) {
    const uint sample = entries[i].y / 4;
    const Baseline at = BASELINE_AT(uvw, sample);
    const Place place = place_of(&placing, at);
    const clane amount = make_complex(amounts[i].x, place.is_mirrored ? -amounts[i].y : amounts[i].y);
    const clane model = times(amount, conjugate(factor_of(&placing, at, place)));
    global real2* value = &CK_AT2(values, sample, polarisation);
    *value = subtracts ? *value - (real2)(model.re, model.im) : (real2)(model.re, model.im);
  }
  if (subtracts || length == CK_HEIGHT(uvw)) return;
  FOR_EACH_OWN(sample, CK_HEIGHT(uvw)) {
    if (!is_finite_baseline(BASELINE_AT(uvw, sample))) CK_AT2(values, sample, polarisation) = 0;
  }
}
