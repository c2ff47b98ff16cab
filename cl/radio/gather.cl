// Adds to each sample its interpolation from one plane's grid: the transpose of spread.cl.

#include "radio/tile_work.cl"

INLINE int wrapped(int cell, int cells) { return cell < cells ? cell : cell - cells; }

// LANES / 2 complex values from cell x on.
INLINE lane cells_at(global const real* row, int x, int width, bool wraps) {
  if (LANES == 2) return *(global const lane*)(row + 2 * (wraps ? wrapped(x, width) : x));
  if (!wraps) return LOAD_LANE(row + 2 * x);
  lane_values cells;
  ROLLED
  for (int i = 0; i < LANES; ++i) cells.each[i] = row[2 * wrapped(x + i / 2, width) + i % 2];
  return cells.all;
}

INLINE lane interpolate(const TileJob* job, global const real* grid, int x, int y, real4 place, bool wraps) {
  Footprint across, down;
  evaluate(paired_coefficients, PAIRED_LANES, place.x, &across);
  evaluate(single_coefficients, SINGLE_LANES, place.y, &down);
  lane sums[PAIRED_LANES];
  UNROLLED (i, PAIRED_LANES) sums[i] = 0;
  UNROLLED (j, SUPPORT) {
    global const real* row = grid + 2 * (long)(wraps ? wrapped(y + j, job->height) : y + j) * job->pitch;
    UNROLLED (i, PAIRED_LANES) sums[i] += cells_at(row, x + i * LANES / 2, job->width, wraps) * down.each[j];
  }
  lane sum = 0;
  UNROLLED (i, PAIRED_LANES) sum += sums[i] * across.lanes[i];
  return sum;
}

#define PAIR_SUM_2(pairs) (pairs)
#define PAIR_SUM_4(pairs) ((pairs).lo + (pairs).hi)
#define PAIR_SUM_8(pairs) PAIR_SUM_4((pairs).lo + (pairs).hi)
#define PAIR_SUM_16(pairs) PAIR_SUM_8((pairs).lo + (pairs).hi)

kernel REQUIRE_GROUP_SIZE void gather_tiles(TILE_PARAMETERS) {
  const Share share = share_of_group(&job, entries, ranges);
  for (uint entry = share.first + get_local_id(0); entry < share.end; entry += GROUP_SIZE) {
    const real4 place = places[entry];
    const int x = share.x + corner_x(place.w), y = share.y + corner_y(place.w);
    const bool wraps = x + PAIRED_LANES * LANES / 2 > job.width || y + SUPPORT > job.height;
    const lane sum =
        wraps ? interpolate(&job, grid, x, y, place, true) : interpolate(&job, grid, x, y, place, false);
    amounts[entry] += PASTE(PAIR_SUM_, LANES)(sum) * plane_factor(place, job.plane);
  }
}
