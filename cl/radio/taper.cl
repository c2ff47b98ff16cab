// Moves an image into or out of strips, dividing it by the transform of the gridding kernel.

#include "radio/strips.cl"

// lib/radio/plane_transform.cpp mirrors this.
typedef struct {
  real scale;
  real beta;          // 0 without the w term.
  real angle_a_turn;  // Turns a half step into pi * support * frequency.
  real lowest_n;
  real n_a_turn;  // 0 unless pixels are divided by n.
  half_step lowest_step;
} Taper;

// One over Kaiser and Bessel's transform; see GriddingKernel::transform().
INLINE lane untaper(real beta, lane angle) {
  const lane root = sqrt(beta * beta - angle * angle);
  return root * exp(angle * angle / (root + beta)) / (beta - beta * exp(-2 * root));
}

// A work-item takes LANES pixels of a row. Taking an image out leaves zeros behind.
kernel void divide_by_taper(const Taper taper, CK_VIEW(real, image), global real* strips, int takes_out,
                            global const half_step* half_steps, global const real* row_factors,
                            global const real* column_factors) {
  const int x = get_global_id(0) * LANES, y = get_global_id(1), height = CK_HEIGHT(image);
  if (x >= (CK_WIDTH(image) + STRIP - 1) / STRIP * STRIP) return;
  const lane_turns steps = LOAD_LANE(half_steps + strip_index(height / 2 + 1, from_middle(height, y), x));
  lane factor = taper.scale * row_factors[y] * LOAD_LANE(column_factors + x);
  if (taper.beta > 0) factor *= untaper(taper.beta, signed_turns(steps) * taper.angle_a_turn);
  if (taper.n_a_turn > 0) factor /= taper.lowest_n + signed_turns(steps - taper.lowest_step) * taper.n_a_turn;

  global real* own = strips + strip_index(height, y, x);
  const int count = min(LANES, (int)CK_WIDTH(image) - x);
  lane_values pixels = {takes_out ? LOAD_LANE(own) : (lane)0};
  for (int i = 0; i < count && !takes_out; ++i) pixels.each[i] = CK_AT2(image, y, x + i);
  pixels.all = steps == BEYOND_HORIZON ? 0 : pixels.all * factor;
  for (int i = 0; i < count && takes_out; ++i) CK_AT2(image, y, x + i) = pixels.each[i];
  STORE_LANE(takes_out ? (lane)0 : pixels.all, own);
}
