#include "ops/box/window.cl"

INLINE lane window(lane square) { return square <= 1 ? (lane)1 : (lane)0; }
