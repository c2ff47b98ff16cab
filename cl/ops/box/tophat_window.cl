#include "ops/box/window.cl"

INLINE lane window(lane square) {
  // The closed form cancels for small x.
  const int terms = REAL_IS_DOUBLE ? 9 : 5;
  const lane small = at_most(square, 1);
  lane series = 1;
  UNROLLED (i, terms) series = 1 - series * small * (1 / (real)(2 * (terms - i) * (2 * (terms - i) + 3)));

  const lane large = at_most(square > 1 ? square : 1, 1e24f);
  const lane x = sqrt(large);
#if REAL_IS_DOUBLE
  const lane half_turns = x * M_1_PI;
#else
  const lane half_turns = x * M_1_PI_F;
#endif
  return square < 1 ? series : 3 * (sinpi(half_turns) - x * cospi(half_turns)) / (large * x);
}
