// The arithmetic of the gradient and of the divergence, its negative adjoint, for COMPONENTS axes.
#pragma once

#include "runtime/lanes.cl"

// One component of the gradient. It is 0 in the last slice of its axis.
INLINE lane forward_difference(lane here, lane next, lane_mask has_next) {
  return has_next ? next - here : 0;
}

// `previous` is 0 in the first slice of each component's axis, and `here` is 0 in the last.
INLINE lane sum_backward_differences(const lane here[COMPONENTS], const lane previous[COMPONENTS]) {
  lane sum = 0;
  UNROLLED (c, COMPONENTS) sum += here[c] - previous[c];
  return sum;
}
