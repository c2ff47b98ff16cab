// Reads lanes. Views have three axes that number the lanes and a last one that runs along them. A team
// takes a tile of LANES neighbouring lanes, and its members take turns along them, BATCH values at a time.
#pragma once

#include "ops/clip/bounds.cl"
#include "runtime/slots.cl"

#define BATCH 8
#define TEAM_BATCH (TEAM_SIZE * BATCH)

typedef struct {
  long z, y, x;
  int slots;      // How many lanes it has.
  bool is_spare;  // Teams beyond the end repeat the first tile, since they must reach every barrier.
} Tile;

INLINE Tile find_tile(const ck_layout layout) {
  const long width = layout.extent[2];
  const long tiles_in_row = (width + LANES - 1) / LANES;
  const long wanted = get_group_id(0) * TEAMS + team_number();
  Tile tile;
  tile.is_spare = wanted >= tiles_in_row * layout.extent[1];
  const long number = tile.is_spare ? 0 : wanted;
  tile.z = get_global_id(1);
  tile.y = number < tiles_in_row ? 0 : number / tiles_in_row;
  tile.x = (number - tile.y * tiles_in_row) * LANES;
  tile.slots = LANES == 1 || width - tile.x > LANES ? LANES : width - tile.x;
  return tile;
}

#define TILE_START(view, tile) (&CK_AT4(view, tile.z, tile.y, tile.x, 0))
#define LANE_STRIDE(view) CK_Y_STRIDE(view)

typedef struct {
  global const real* values;
  long stride;
  long lane_stride;
  global const uchar* mask;
  long mask_stride;
  long mask_lane_stride;
  global const real* dummies;
  int dummy_count;
  int length;
  int slots;
} Samples;

#define SAMPLE_PARAMETERS \
  CK_VIEW(const real, values), CK_VIEW(const uchar, mask), CK_VIEW(const real, dummies)
#define SAMPLES_OF(tile)                                                                               \
  {                                                                                                    \
    TILE_START(values, tile), CK_X_STRIDE(values), LANE_STRIDE(values), TILE_START(mask, tile),        \
        CK_X_STRIDE(mask), LANE_STRIDE(mask), dummies, CK_WIDTH(dummies), CK_WIDTH(values), tile.slots \
  }

INLINE lane raw_sample(const Samples* samples, long index) {
  return load_slots(samples->values + index * samples->stride, samples->lane_stride, 0, samples->slots);
}

// This member's share of the TEAM_BATCH values from `first` on. Those that are masked are NaN, as are those
// past the end, which only a batch that `may_end` looks out for.
INLINE void load_batch(lane* batch, const Samples* samples, int first, bool may_end) {
  const int mine = first + team_member();
  global const real* values = samples->values + mine * samples->stride;
  global const uchar* mask = samples->mask + mine * samples->mask_stride;
  UNROLLED (i, BATCH) {
    batch[i] = NAN;
    if (may_end && i * TEAM_SIZE >= samples->length - mine) continue;
    batch[i] = load_slots(values + i * TEAM_SIZE * samples->stride, samples->lane_stride, 0, samples->slots);
    if (MASKED) {
      const lane_mask is_masked =
          load_flags(mask + i * TEAM_SIZE * samples->mask_stride, samples->mask_lane_stride, samples->slots);
      batch[i] = is_masked ? NAN : batch[i];
    }
  }
}

// `count` is a constant.
INLINE void blank_dummies(lane* values, int count, const Samples* samples) {
  _Pragma("unroll 1") for (int number = 0; number < samples->dummy_count; ++number) {
    const real dummy = samples->dummies[number];
    UNROLLED (i, count) values[i] = values[i] == dummy ? NAN : values[i];
  }
}

INLINE Triple sum_batch(const lane* batch, Bounds bounds, Frame frame) {
  const lane origin = frame.centre * frame.scale;
  Triple sums = {0, 0, 0};
  UNROLLED (i, BATCH) {
    const lane_mask remains = batch[i] >= bounds.low && batch[i] <= bounds.high;
    const lane deviation = remains ? batch[i] * frame.scale - origin : 0;
    sums.x += remains ? (lane)1 : 0;
    sums.y += deviation;
    sums.z += deviation * deviation;
  }
  return sums;
}

// Adds the values from `first` to the end, read from memory.
INLINE void sum_streamed(LongSum* sum, const Samples* samples, int first, Bounds bounds, Frame frame) {
  for (; first < samples->length; first += TEAM_BATCH) {
    lane batch[BATCH];
    if (first + TEAM_BATCH <= samples->length) {
      load_batch(batch, samples, first, false);
    } else {
      load_batch(batch, samples, first, true);
    }
    blank_dummies(batch, BATCH, samples);
    add_to_long_sum(sum, sum_batch(batch, bounds, frame));
  }
}

// A centre that usually saves a pass, and that one outlier does not spoil: midway between the closest two
// of the first three values, if they agree.
INLINE lane guess_centre(const Samples* samples) {
  lane first[3];
  UNROLLED (i, 3) first[i] = raw_sample(samples, i < samples->length ? i : 0);
  lane centre = 0;
  lane least_gap = INFINITY;
  UNROLLED (i, 3) {
    const lane gap = first[(i + 1) % 3] - first[i];
    const lane_mask is_better = fabs(gap) < least_gap && fabs(gap) < 0.25f * fabs(first[i]);
    centre = is_better ? first[i] + 0.5f * gap : centre;
    least_gap = is_better ? fabs(gap) : least_gap;
  }
  return centre;
}
