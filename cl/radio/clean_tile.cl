// A work-group's tile of the residual, held in private memory. A work-item has ROWS rows of ACROSS lanes, and
// ITEMS_ACROSS items lie side by side.
#pragma once

#include "radio/clean_batch.cl"
#include "runtime/slots.cl"

#define TILE_WIDTH (ITEMS_ACROSS * ACROSS * LANES)
#define TILE_HEIGHT (GROUP_SIZE / ITEMS_ACROSS * ROWS)

#if LANES == 1
#define FOR_EACH_HELD(row, column) \
  UNROLLED (row, ROWS)             \
    UNROLLED (column, ACROSS)
#else
#define FOR_EACH_HELD(row, column)     \
  ROLLED                               \
  for (int row = 0; row < ROWS; ++row) \
    for (int column = 0; column < ACROSS; ++column)
#endif

typedef struct {
  lane at[ROWS][ACROSS][PLANES];
} Pixels;

INLINE int tile_top(void) { return get_group_id(1) * TILE_HEIGHT; }
INLINE int tile_left(void) { return get_group_id(0) * TILE_WIDTH; }
INLINE int tile_number(void) { return get_group_id(1) * get_num_groups(0) + get_group_id(0); }
INLINE bool is_in_tile(uint place) {
  return row_of(place) / TILE_HEIGHT == get_group_id(1) && column_of(place) / TILE_WIDTH == get_group_id(0);
}
INLINE int my_y(int row) { return tile_top() + (int)(get_local_id(0) / ITEMS_ACROSS) * ROWS + row; }
INLINE int my_x(int column) {
  return tile_left() + ((int)(get_local_id(0) % ITEMS_ACROSS) * ACROSS + column) * LANES;
}

INLINE void load_pixels(Pixels* pixels, CK_VIEW(const real, image)) {
  FOR_EACH_HELD (row, column) {
    const int y = my_y(row), x = my_x(column),
              count = y < (int)CK_HEIGHT(image) ? (int)CK_WIDTH(image) - x : 0;
    UNROLLED (plane, PLANES)
      pixels->at[row][column][plane] =
          count > 0 ? load_slots(&CK_AT3(image, plane, y, x), CK_X_STRIDE(image), 0, count) : 0;
  }
}

INLINE void store_pixels(const Pixels* pixels, CK_VIEW(real, image)) {
  FOR_EACH_HELD (row, column) {
    const int y = my_y(row), x = my_x(column),
              count = y < (int)CK_HEIGHT(image) ? (int)CK_WIDTH(image) - x : 0;
    if (count <= 0) continue;
    UNROLLED (plane, PLANES)
      store_slots(pixels->at[row][column][plane], &CK_AT3(image, plane, y, x), CK_X_STRIDE(image), count);
  }
}

// Makes NaN of the pixels that cannot be peaks.
INLINE void blank_outside(Pixels* pixels, const ck_layout image_layout, int border) {
  const int bottom = CK_HEIGHT(image) - border, right = CK_WIDTH(image) - border;
  FOR_EACH_HELD (row, column) {
    lane* values = pixels->at[row][column];
    const lane x = lane_numbers() + (real)my_x(column);
    const real end = my_y(row) >= border && my_y(row) < bottom ? right : 0;
    values[0] = x >= (real)border && x < end && METRIC(values) < (real)INFINITY ? values[0] : (lane)NAN;
  }
}

INLINE Peak my_peak(const Pixels* pixels) {
  lane_values metrics = {(lane)-1}, numbers = {(lane)0};
  FOR_EACH_HELD (row, column) {
    const lane metric = METRIC(pixels->at[row][column]);
    numbers.all = metric > metrics.all ? (lane)(row * ACROSS + column) : numbers.all;
    metrics.all = metric > metrics.all ? metric : metrics.all;
  }
  Peak best = no_peak();
  for (int slot = 0; slot < LANES; ++slot) {
    const int number = numbers.each[slot];
    const Peak peak = {metrics.each[slot], place_of(my_y(number / ACROSS), my_x(number % ACROSS) + slot)};
    best = better(peak, best);
  }
  return best;
}

INLINE bool reaches_tile(const ck_layout psf_layout, uint place) {
  const int top = PSF_ROW(psf, tile_top(), place), left = PSF_COLUMN(psf, tile_left(), place);
  return top > 0 && top < (int)CK_HEIGHT(psf) - TILE_HEIGHT && left > 0 &&
         left < (int)CK_WIDTH(psf) - TILE_WIDTH;
}

// For a component that reaches the tile.
INLINE void subtract(Pixels* pixels, CK_VIEW(const real, psf), global const Component* component) {
  const uint place = component->place;
  const int width = CK_WIDTH(psf);
  UNROLLED (plane, PLANES) {
    const real amount = component->amount[plane];
    global const real* first =
        &CK_AT3(psf, plane, PSF_ROW(psf, my_y(0), place), 0) + PSF_COLUMN(psf, my_x(0), place);
    FOR_EACH_HELD (row, column)
      pixels->at[row][column][plane] -= amount * LOAD_LANE(first + row * width + column * LANES);
  }
}

// A set of a batch's steps, as bits from the highest down.
#define STEP_WORDS (LONGEST_BATCH / 32)

INLINE void add_to(local uint* word, uint number) {
#if GROUP_SIZE > 1
  atomic_add(word, number);
#else
  *word += number;
#endif
}

INLINE void add_step(local uint* steps, int step) { add_to(steps + step / 32, 0x80000000u >> step % 32); }

// The first step of the set from `step` on, else LONGEST_BATCH.
INLINE int next_step(local const uint* steps, int step) {
  for (; step < LONGEST_BATCH; step = (step | 31) + 1) {
    const uint later = steps[step / 32] << step % 32;
    if (later != 0) return step + clz(later);
  }
  return LONGEST_BATCH;
}
