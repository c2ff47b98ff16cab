// Adds particles' masses to a slab of the coarse grid. Its sums are 64-bit integers in two words, so that any
// device can add to them atomically, and their order does not matter.

#include "runtime/lanes.cl"

typedef PASTE(REAL, 4) real4;
typedef PASTE(REAL, 8) real8;

typedef struct {
  global uint* sums;
  int side;
  int first_plane;
  int planes;
  real unit;  // What a particle of the mean mass adds.
} slab;

INLINE void add_to_sum(global uint* words, long amount) {
  const uint low = amount;
  const uint carry = low != 0 && atomic_add(words, low) > ~low;
  const uint high = (uint)(amount >> 32) + carry;
  if (high != 0) atomic_add(words + 1, high);
}

INLINE int wrapped(int index, int side) {
  if ((uint)index < (uint)side) return index;
  const int rest = index % side;
  return rest < 0 ? rest + side : rest;
}

// `masses` go to the eight cells from `corner` on.
INLINE void deposit_around(const slab* to, int4 corner, real8 masses) {
  const union {
    real8 all;
    real each[8];
  } amounts = {rint(masses * to->unit)};
  UNROLLED (i, 8) {
    const int z = wrapped(corner.x + i / 4, to->side) - to->first_plane;
    if (amounts.each[i] == 0 || z < 0 || z >= to->planes) continue;
    const long row = (long)z * to->side + wrapped(corner.y + i / 2 % 2, to->side);
    add_to_sum(to->sums + 2 * (row * to->side + wrapped(corner.z + i % 2, to->side)), (long)amounts.each[i]);
  }
}

// `upper` is each axis's share for the upper of its two cells.
INLINE real8 corner_shares(real4 upper) {
  const real4 lower = 1 - upper;
  const real4 face = (real4)(lower.yy, upper.yy) * (real4)(lower.z, upper.z, lower.z, upper.z);
  return (real8)(face * lower.x, face * upper.x);
}

// A work-item takes the particles that start in one coarse cell, and adds up those that reach the same cells
// before it touches memory. The views of the displacement lie on the fine grid if IS_CLOUD, else on the
// coarse.
kernel void deposit(CK_VIEW(const real, density), CK_VIEW(const real, along_z), CK_VIEW(const real, along_y),
                    CK_VIEW(const real, along_x), global uint* sums, int side, int first_source,
                    int first_plane, int planes, real to_cells, real initial_growth, real unit) {
  const int4 cell = (int4)(get_global_id(1), (uint)get_global_id(0) / side, (uint)get_global_id(0) % side, 0);
  if (cell.y >= side) return;
  const slab to = {sums, side, first_plane, planes, unit};
  const int4 home = cell + (int4)(first_source, 0, 0, 0);
  const int step = (int)CK_WIDTH(density) / side;
  const real spacing = 1 / (real)step;

#define SHIFT_AT(z, y, x) \
  (to_cells * (real4)(CK_AT3(along_z, z, y, x), CK_AT3(along_y, z, y, x), CK_AT3(along_x, z, y, x), 0))
  const real4 common_shift = IS_CLOUD ? (real4)0 : SHIFT_AT(cell.x, cell.y, cell.z);
  real4 corner = floor(common_shift);
  real8 particles = 0, contrasts = 0;  // Apart, or the contrasts would lose digits.
  int held = 0;
  for (int a = 0; a < step; ++a) {
    for (int b = 0; b < step; ++b) {
      for (int c = 0; c < step; ++c) {
        const int z = cell.x * step + a, y = cell.y * step + b, x = cell.z * step + c;
        // Counted from the particle's own coarse cell, so that no digits go to its place in the box.
        const real4 place = ((real4)(a, b, c, 0) + (IS_CLOUD ? 0 : (real)0.5f)) * spacing +
                            (IS_CLOUD ? SHIFT_AT(z, y, x) : common_shift);
        const real4 own = IS_CLOUD ? floor(place) : corner;
        // A longer sum would gather rounding errors.
        if (own.x != corner.x || own.y != corner.y || own.z != corner.z || held == 256) {
          if (held > 0)
            deposit_around(&to, home + convert_int4(corner), particles + initial_growth * contrasts);
          corner = own;
          particles = contrasts = 0;
          held = 0;
        }
        const real4 upper = IS_CLOUD ? place - own : place - own >= 1 ? (real4)1 : (real4)0;
        const real8 shares = corner_shares(upper);
        particles += shares;
        contrasts += shares * CK_AT3(density, z, y, x);
        ++held;
      }
    }
  }
  deposit_around(&to, home + convert_int4(corner), particles + initial_growth * contrasts);
#undef SHIFT_AT
}

// Gives the density contrast, and clears the sums for the next slab. `mean` is a power of two.
kernel void take_contrast(CK_VIEW(real, contrast), global uint2* sums, long mean) {
  const long i = get_global_id(0);
  if (i >= CK_WIDTH(contrast)) return;
  CK_AT1(contrast, i) = (real)((long)upsample(sums[i].y, sums[i].x) - mean) / (real)mean;
  sums[i] = 0;
}
