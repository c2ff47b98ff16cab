// The steps around CLEAN that take one work-item a pixel.
#include "runtime/lanes.cl"

// Puts a plane of the PSF in the middle of `padded`. Sets `is_spoilt` if it is not finite.
kernel void pad_psf(CK_VIEW(real, padded), CK_VIEW(const real, psf), real scale, global int* is_spoilt) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (!CK_INSIDE2(padded, y, x)) return;
  const long row = y - (CK_HEIGHT(padded) - CK_HEIGHT(psf)) / 2,
             column = x - (CK_WIDTH(padded) - CK_WIDTH(psf)) / 2;
  const real value =
      row >= 0 && column >= 0 && CK_INSIDE2(psf, row, column) ? CK_AT2(psf, row, column) * scale : 0;
  CK_AT2(padded, y, x) = value;
  if (!is_finite(value)) atomic_or(is_spoilt, 1);
}

kernel void magnitudes(CK_VIEW(real, result), CK_VIEW(const real, image)) {
  const long x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  if (CK_INSIDE3(image, z, y, x)) CK_AT3(result, z, y, x) = fabs(CK_AT3(image, z, y, x));
}

kernel void divide_by_beam(CK_VIEW(real, image), CK_VIEW(const real, power), real cutoff, real replacement) {
  const long x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  if (!CK_INSIDE3(image, z, y, x)) return;
  const real divisor = CK_AT2(power, y, x);
  CK_AT3(image, z, y, x) = divisor >= cutoff && divisor > 0 ? CK_AT3(image, z, y, x) / divisor : replacement;
}
