#include "ops/box/window.cl"

// Smaller gains change nothing, and would make denormals, which are slow on CPUs.
INLINE lane window(lane square) { return exp(-at_most(square / 2, REAL_IS_DOUBLE ? 83 : 35)); }
