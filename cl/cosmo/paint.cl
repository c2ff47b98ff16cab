// Paints all balls at once. A cell is inside one if some cell's reach (see trigger.cl) exceeds their squared
// distance. That distance is a sum over the axes, so the largest excess can be found one axis at a time.

#include "runtime/slots.cl"

// LANES cells of a row from x on, where -side <= x < 2 side.
INLINE lane load_periodic(global const real* row, int x, int side) {
  x += x < 0 ? side : x >= side ? -side : 0;
  if (LANES == 1 || x + LANES <= side) return LOAD_LANE(row + x);
  return load_slots(row + x, 1, 0, side - x) + load_slots(row + x - side, 1, side - x, 2 * side - x);
}

// The views have dense rows, and span `axis`. `furthest` is at most half of it.
kernel void spread_reach(CK_VIEW(const real, from), CK_VIEW(real, to), int axis, int furthest) {
  const int width = CK_WIDTH(to);
  const uint runs = (width + LANES - 1) / LANES;
  const int z = get_global_id(1), y = (uint)get_global_id(0) / runs,
            x = (uint)get_global_id(0) % runs * LANES;
  if (y >= CK_HEIGHT(to)) return;
  global const real* row = &CK_AT3(from, z, y, 0);
  const int side = axis == 0 ? CK_DEPTH(to) : CK_HEIGHT(to);
  const int own = axis == 0 ? z : y;
  const long stride = axis == 0 ? CK_Z_STRIDE(from) : CK_Y_STRIDE(from);

  lane best = 0;
  for (int distance = 0; distance <= furthest; ++distance) {
    lane below, above;
    if (axis == 2) {
      below = load_periodic(row, x - distance, width);
      above = load_periodic(row, x + distance, width);
    } else {
      below = load_slots(row + x + ((own < distance ? side : 0) - distance) * stride, 1, 0, width - x);
      above = load_slots(row + x + (distance - (own + distance < side ? 0 : side)) * stride, 1, 0, width - x);
    }
    const lane excess = (below > above ? below : above) - (real)(distance * distance);
    best = excess > best ? excess : best;
  }
  store_slots(best, &CK_AT3(to, z, y, x), 1, width - x);
}
