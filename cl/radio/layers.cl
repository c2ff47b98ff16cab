// Between an image and a layer in memory, for any w and any taper.

#include "radio/turns.cl"

// For one quadrant, `depths` holds 1 - n, and `gains` holds 1 or 1 / n, and 0 beyond the horizon.
#define LAYER_PARAMETERS                                                                          \
  CK_VIEW(real2, layer), CK_VIEW(real, image), double_bits w, CK_VIEW(const double_bits, depths), \
      CK_VIEW(const real, gains), global const real *row_factors, global const real *column_factors

// exp(2 pi i w (n - 1)) over the taper, at an offset from the centre.
#define FACTOR_AT(dy, dx)                                                                       \
  scaled(conjugate(rotation(signed_long_turns(turns_of(w, CK_AT2(depths, abs(dy), abs(dx)))))), \
         CK_AT2(gains, abs(dy), abs(dx)) * row_factors[y] * column_factors[x])

kernel void layer_to_image(LAYER_PARAMETERS) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (!CK_INSIDE2(image, y, x)) return;
  const long dx = x - CK_WIDTH(image) / 2, dy = y - CK_HEIGHT(image) / 2;
  if (CK_AT2(gains, abs(dy), abs(dx)) == 0) return;
  const real2 value = CK_AT2(layer, dy < 0 ? dy + CK_HEIGHT(layer) : dy, dx < 0 ? dx + CK_WIDTH(layer) : dx);
  CK_AT2(image, y, x) += times(spread(value), FACTOR_AT(dy, dx)).re;
}

INLINE long offset_from_centre(long index, long layer_extent, long image_extent) {
  return index < image_extent - image_extent / 2 ? index : index - layer_extent;
}

kernel void image_to_layer(LAYER_PARAMETERS) {
  const long column = get_global_id(0), row = get_global_id(1);
  if (!CK_INSIDE2(layer, row, column)) return;
  const long dx = offset_from_centre(column, CK_WIDTH(layer), CK_WIDTH(image)), x = dx + CK_WIDTH(image) / 2;
  const long dy = offset_from_centre(row, CK_HEIGHT(layer), CK_HEIGHT(image)), y = dy + CK_HEIGHT(image) / 2;
  clane value = make_complex(0, 0);
  if (x >= 0 && y >= 0 && CK_AT2(gains, abs(dy), abs(dx)) != 0)
    value = scaled(conjugate(FACTOR_AT(dy, dx)), CK_AT2(image, y, x));
  CK_AT2(layer, row, column) = (real2)(value.re, value.im);
}
