// Isotropic factors, derivatives and subsampling of a cube's half spectrum. A work-item makes one element.

#include "cosmo/shells.cl"
#include "runtime/lanes.cl"

typedef PASTE(REAL, 2) mode_value;

// `modes` spans axis 0, and starts at these bins of the others. Each plane of `out` is the sum of the planes
// that alias to it.
kernel void multiply_modes(CK_VIEW(const mode_value, modes), CK_VIEW(mode_value, out),
                           global const real* restrict gains, int first_row, int first_column,
                           int derivative) {
  const uint y = (uint)get_global_id(0) / (uint)CK_WIDTH(out);
  const uint x = (uint)get_global_id(0) % (uint)CK_WIDTH(out);
  if (y >= CK_HEIGHT(out)) return;
  const int side = CK_DEPTH(modes);
  const int row = signed_bin(first_row + y, side);
  const int column = signed_bin(first_column + x, side);
  mode_value sum = 0;
  for (int z = get_global_id(1); z < side; z += CK_DEPTH(out)) {
    const int plane = signed_bin(z, side);
    const int bin = derivative == 0 ? plane : derivative == 1 ? row : column;
    // An odd factor has no sign to take on its own Nyquist plane.
    const real slope = derivative < 0 ? 1 : 2 * bin == -side ? 0 : bin;
    sum += CK_AT3(modes, z, y, x) * (slope * gains[plane * plane + row * row + column * column]);
  }
  CK_AT3(out, get_global_id(1), y, x) = derivative < 0 ? sum : (mode_value)(-sum.y, sum.x);
}

kernel void copy_cells(CK_VIEW(const real, from), CK_VIEW(real, to)) {
  const uint y = (uint)get_global_id(0) / (uint)CK_WIDTH(to);
  const uint x = (uint)get_global_id(0) % (uint)CK_WIDTH(to);
  if (y < CK_HEIGHT(to)) CK_AT3(to, get_global_id(1), y, x) = CK_AT3(from, get_global_id(1), y, x);
}
