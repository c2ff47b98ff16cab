// Multiplies a block of a half spectrum by the window included before this file. A work-item takes LANES
// columns of a set of rows.

#include "ops/box/modes.cl"

kernel void apply_window(MODE_PARAMETERS, CK_VIEW(mode_value, out), long row_count, real radius,
                         ulong highest_kept) {
  const uint runs = (CK_WIDTH(block) + LANES - 1) / LANES;
  const ulong task = get_global_id(0);
  const uint row = task >> 32 ? task / runs : (uint)task / runs;
  if (row >= row_count) return;
  const long first = (task - (ulong)row * runs) * LANES;
  const int count = CK_WIDTH(block) - first < LANES ? CK_WIDTH(block) - first : LANES;
  const row_set rows = find_rows(&grid, squares, &block_layout, row);

  lane_values gains = {0};
  for (int i = 0; i < count; ++i) {
    const ulong square = add_squares(rows.square, rows.column_squares[first + i]);
    gains.each[i] = IS_SHARP ? (real)(square <= highest_kept) : rounded_square(square);
  }
  if (!IS_SHARP) gains.all = window(gains.all * radius * radius);

  for (int i = 0; i < count; ++i) {
    // All are read before any is written, because images may coincide and `out` may be `block`.
    mode_value values[4];
    UNROLLED (image, 4) values[image] = MIRROR_IMAGE(block, rows, image, first + i);
    UNROLLED (image, 4) MIRROR_IMAGE(out, rows, image, first + i) = values[image] * gains.each[i];
  }
}
