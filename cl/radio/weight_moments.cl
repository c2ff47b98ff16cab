#include "radio/share.cl"

// With t = scale * sum and d = 1 / (slope * t + floor): the sums of t, t^2, t d and t d^2,
// as [4, work-item, lane].
kernel void sum_moments(global const real* sums, long cells, real scale, real slope, real floor,
                        global real* moments) {
  Sum totals[4];
  UNROLLED (i, 4) totals[i].value = totals[i].excess = 0;
  FOR_EACH_OWN(own, (cells + LANES - 1) / LANES) {
    const long first = own * LANES;
    lane_values found = {first + LANES <= cells ? LOAD_LANE(sums + first) : (lane)0};
    for (int i = 0; first + LANES > cells && first + i < cells; ++i) found.each[i] = sums[first + i];
    const lane t = scale * found.all, d = t == 0 ? (lane)0 : 1 / (slope * t + floor);
    add_to(&totals[0], t);
    add_to(&totals[1], t * t);
    add_to(&totals[2], t * d);
    add_to(&totals[3], t * d * d);
  }
  UNROLLED (i, 4) STORE_LANE(totals[i].value, moments + (i * get_global_size(0) + get_global_id(0)) * LANES);
}
