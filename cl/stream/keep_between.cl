#include "runtime/lanes.cl"

// All other values become NaN.
kernel void keep_between(global real* values, long count, real low, real high) {
  const long i = get_global_id(0);
  if (i < count) values[i] = values[i] >= low && values[i] <= high ? values[i] : NAN;
}
