#pragma once

#include "runtime/lanes.cl"

// What Richardson-Lucy makes of a convolution's result: the operand over it, or times it.
// A divisor below `share` of the operand, or below `least`, is lost in the convolution's rounding errors. It
// would spread garbage, so the ratio is then 1, which changes nothing.
INLINE lane lucy_result(lane operand, lane convolved, bool divides, real share, real least) {
  const lane ratio = convolved > operand * share + least ? operand / convolved : (lane)1;
  const lane product = convolved > 0 ? operand * convolved : (lane)0;
  return operand > 0 ? (divides ? ratio : product) : (lane)0;
}
