#include "runtime/lanes.cl"

kernel void zero(CK_VIEW(real, view)) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (CK_INSIDE2(view, y, x)) CK_AT2(view, y, x) = 0;
}
