// Keeps of bin 0 and the Nyquist bin of a half spectrum only what a real array could have made. NumPy and
// the fused engine ignore the rest; clFFT would let it leak into other rows.

#include "runtime/lanes.cl"

typedef PASTE(REAL, 2) bin;

// The view's first axis counts batches. A work-item takes one row and its mirror image.
kernel void make_hermitian(CK_VIEW(bin, bins), int has_nyquist_bin) {
  const long row = get_global_id(0);
  const long y = row % CK_HEIGHT(bins);
  const long z = row / CK_HEIGHT(bins) % CK_DEPTH(bins);
  const long batch = row / CK_HEIGHT(bins) / CK_DEPTH(bins);
  const long mirror_y = y == 0 ? 0 : CK_HEIGHT(bins) - y;
  const long mirror_z = z == 0 ? 0 : CK_DEPTH(bins) - z;
  if (batch >= bins_layout.extent[0] || mirror_z < z || (mirror_z == z && mirror_y < y)) return;
  for (int end = 0; end <= has_nyquist_bin; ++end) {
    global bin* own = &CK_AT4(bins, batch, z, y, end * (CK_WIDTH(bins) - 1));
    global bin* mirror = &CK_AT4(bins, batch, mirror_z, mirror_y, end * (CK_WIDTH(bins) - 1));
    const real re = (own->x + mirror->x) / 2;
    const real im = own == mirror ? 0 : (own->y - mirror->y) / 2;
    *mirror = (bin)(re, -im);
    *own = (bin)(re, im);
  }
}
