// Normal deviates that depend on a seed and a cell's index alone. Users rely on a seed giving the same field
// in every release, so the recipe, which docs/cosmo.md states, must not change.

#include "runtime/slots.cl"

typedef VECTOR_OF(uint) word;
#define AS_TYPE(type, value) PASTE(convert_, VECTOR_OF(type))(value)

// Philox 4x32 with 10 rounds (Salmon et al. 2011).
INLINE void philox(word* counter, ulong seed) {
  uint low_key = seed, high_key = seed >> 32;
  UNROLLED (turn, 10) {
    const VECTOR_OF(ulong) first = AS_TYPE(ulong, counter[0]) * 0xD2511F53UL;
    const VECTOR_OF(ulong) second = AS_TYPE(ulong, counter[2]) * 0xCD9E8D57UL;
    counter[0] = AS_TYPE(uint, second >> 32) ^ counter[1] ^ low_key;
    counter[1] = AS_TYPE(uint, second);
    counter[2] = AS_TYPE(uint, first >> 32) ^ counter[3] ^ high_key;
    counter[3] = AS_TYPE(uint, first);
    low_key += 0x9E3779B9U;
    high_key += 0xBB67AE85U;
  }
}

INLINE lane uniform(word bits) { return (AS_TYPE(REAL, bits) + (real)0.5f) * (real)0x1p-32f; }

// Box and Muller's radius. Near 1 a float would lose the digits that the logarithm needs.
INLINE lane normal_radius(word bits) {
  const lane u = uniform(bits);
  const lane rest = uniform(~bits);
  const lane rounded = 1 - rest;
  const lane logarithm = u < rest ? log(u) : log(rounded) + ((1 - rounded) - rest) / rounded;
  return sqrt(-2 * logarithm);
}

// A work-item fills LANES cells in each quarter of a row.
kernel void draw_noise(CK_VIEW(real, out), uint first_plane, uint first_row, ulong seed) {
  const uint quarter = (CK_WIDTH(out) + 3) / 4;
  const uint runs = (quarter + LANES - 1) / LANES;
  const uint z = get_global_id(1), y = (uint)get_global_id(0) / runs,
             x = (uint)get_global_id(0) % runs * LANES;
  if (y >= CK_HEIGHT(out)) return;
  word bits[4] = {x + AS_TYPE(uint, lane_numbers()), (word)(first_row + y), (word)(first_plane + z), (word)0};
  philox(bits, seed);
  UNROLLED (pair, 2) {
    const lane radius = normal_radius(bits[2 * pair]);
    const lane half_turns = 2 * uniform(bits[2 * pair + 1]);
    UNROLLED (i, 2) {
      const long start = (2 * pair + i) * quarter;
      const long end = start + quarter < CK_WIDTH(out) ? start + quarter : CK_WIDTH(out);
      store_slots(radius * (i == 0 ? cospi(half_turns) : sinpi(half_turns)), &CK_AT3(out, z, y, start + x), 1,
                  end - start - x);
    }
  }
}
