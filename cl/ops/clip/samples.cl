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
  tile.z = get_group_id(1);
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
  global const uchar* mask;  // Only if MASKED.
  long mask_stride;
  long mask_lane_stride;
  global const real* scales;  // Only if SCALED.
  long scale_stride;
  long scale_lane_stride;
  global const real* dummies;
  int dummy_count;
  int length;
  int slots;
} Samples;

#define SAMPLE_PARAMETERS                                                               \
  CK_VIEW(const real, values), CK_VIEW(const uchar, mask), CK_VIEW(const real, scales), \
      CK_VIEW(const real, dummies)
#define LANES_OF(view, tile) TILE_START(view, tile), CK_X_STRIDE(view), LANE_STRIDE(view)
#define SAMPLES_OF(tile)                                                                              \
  {                                                                                                   \
    LANES_OF(values, tile), LANES_OF(mask, tile), LANES_OF(scales, tile), dummies, CK_WIDTH(dummies), \
        CK_WIDTH(values), tile.slots                                                                  \
  }

// Positions first, first + step, ... along a lane.
typedef struct {
  int first;
  int step;
  int certain;  // How many are known to lie before the end; a constant.
} Picks;

#define PICKED(start, stride, picks, i) ((start) + picks.first * (stride) + (i) * (picks.step * (stride)))

// This member's share of the values from `first` on.
INLINE Picks share_from(int first, int certain) {
  const Picks picks = {first + team_member(), TEAM_SIZE, certain};
  return picks;
}

INLINE bool is_past_end(const Samples* samples, Picks picks, int i) {
  return i >= picks.certain && i * picks.step >= samples->length - picks.first;
}

// Pick `i`, which lies at `stored`. A value that is masked or past the end is NaN.
INLINE lane load_stored(global const real* stored, const Samples* samples, Picks picks, int i) {
  if (is_past_end(samples, picks, i)) return NAN;
  const lane value = load_slots(stored, samples->lane_stride, 0, samples->slots);
  expect_later_lanes(stored);
  if (!MASKED) return value;
  const lane_mask is_masked = load_flags(PICKED(samples->mask, samples->mask_stride, picks, i),
                                         samples->mask_lane_stride, samples->slots);
  return is_masked ? NAN : value;
}

INLINE lane scaled(lane value, const Samples* samples, Picks picks, int i) {
  if (!SCALED || is_past_end(samples, picks, i)) return value;
  return value * load_slots(PICKED(samples->scales, samples->scale_stride, picks, i),
                            samples->scale_lane_stride, 0, samples->slots);
}

// `count` is a constant. Stepping one pointer takes a GPU fewer instructions than indexing does.
INLINE void load_picks(lane* values, int count, const Samples* samples, Picks picks) {
  global const real* stored = PICKED(samples->values, samples->stride, picks, 0);
  UNROLLED (i, count) {
    values[i] = load_stored(stored, samples, picks, i);
    stored += picks.step * samples->stride;
  }
}

// Makes dummies NaN, then scales.
INLINE void clean(lane* values, int count, const Samples* samples, Picks picks) {
  ROLLED
  for (int number = 0; number < samples->dummy_count; ++number) {
    const real dummy = samples->dummies[number];
    UNROLLED (i, count) values[i] = values[i] == dummy ? NAN : values[i];
  }
  UNROLLED (i, count) values[i] = scaled(values[i], samples, picks, i);
}

// This member's share of the TEAM_BATCH values from `first` on.
INLINE void load_batch(lane* batch, const Samples* samples, int first) {
  if (first + TEAM_BATCH <= samples->length &&
      (LANES == 1 || (samples->slots == LANES && samples->lane_stride == 1))) {
    load_picks(batch, BATCH, samples, share_from(first, BATCH));
  } else {
    load_picks(batch, BATCH, samples, share_from(first, 0));
  }
  clean(batch, BATCH, samples, share_from(first, 0));
}

// Adds the values from `first` to the end that lie within the bounds, read from memory.
INLINE void sum_streamed(LongSum* sum, const Samples* samples, int first, Bounds bounds, Frame frame) {
  for (; first < samples->length; first += TEAM_BATCH) {
    lane batch[BATCH];
    load_batch(batch, samples, first);
    Triple sums = no_sums();
    UNROLLED (i, BATCH)
      sums = add_deviation(sums, deviation_in(frame, batch[i]), is_within(batch[i], bounds));
    add_to_long_sum(sum, sums);
  }
}

INLINE void store_results(CK_VIEW(real, combined), CK_VIEW(real, std), CK_VIEW(long, count), Tile tile,
                          lane combined_values, lane stds, lane counts) {
  if (tile.is_spare || team_member() != 0) return;
  if (combined) store_slots(combined_values, TILE_START(combined, tile), LANE_STRIDE(combined), tile.slots);
  if (std) store_slots(stds, TILE_START(std, tile), LANE_STRIDE(std), tile.slots);
  if (!count) return;
  const lane_values slots = {counts};
  for (int i = 0; i < tile.slots; ++i) TILE_START(count, tile)[i * LANE_STRIDE(count)] = (int)slots.each[i];
}

#define RESULT_PARAMETERS CK_VIEW(real, combined), CK_VIEW(real, std), CK_VIEW(long, count)
#define RESULTS combined, combined_layout, std, std_layout, count, count_layout
