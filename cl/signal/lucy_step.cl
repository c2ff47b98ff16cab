// What Richardson-Lucy makes of a convolution's result: a ratio, or a product.
#pragma once

#include "runtime/lanes.cl"

// A value below `share` of the operand, or below `least`, is lost in the convolution's rounding errors.
// Dividing by it would spread garbage, so the ratio is then 1, which changes nothing.
INLINE lane lucy_ratio(lane operand, lane convolved, real share, real least) {
  return operand > 0 ? (convolved > operand * share + least ? operand / convolved : (lane)1) : (lane)0;
}

INLINE lane lucy_product(lane operand, lane convolved) {
  return convolved > 0 ? operand * convolved : (lane)0;
}
