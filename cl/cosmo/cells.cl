// The steps of the excursion set that visit every cell of contiguous arrays. Each group takes one stretch, a
// tile at a time, and may leave its sums in `shares`. lib/cosmo/cell_steps.hpp is the host's side.

#include "cosmo/trigger.cl"
#include "runtime/slots.cl"
#include "runtime/sums.cl"
#include "runtime/team.cl"

#define STEPS 8
#define STRIDE (GROUP_SIZE * LANES)

// What a work-item takes of a tile: LANES cells from each of first, first + STRIDE, ... on.
typedef struct {
  long number;  // Of the tile.
  long end;     // Of the group's tiles.
  long cells;   // Of the array.
} tile_cursor;

INLINE tile_cursor first_tile(long cells) {
  const long tiles = (cells + STEPS * STRIDE - 1) / (STEPS * STRIDE);
  const long own = ((uint)tiles + (uint)get_num_groups(0) - 1) / (uint)get_num_groups(0);
  const long end = (get_group_id(0) + 1) * own;
  return (tile_cursor){get_group_id(0) * own, end < tiles ? end : tiles, cells};
}

#define FOR_EACH_TILE(view) \
  for (tile_cursor tile = first_tile(CK_WIDTH(view)); tile.number < tile.end; ++tile.number)

INLINE long first_cell(tile_cursor tile) { return tile.number * STEPS * STRIDE + get_local_id(0) * LANES; }
INLINE bool is_whole(tile_cursor tile) { return (tile.number + 1) * STEPS * STRIDE <= tile.cells; }
// For arrays with one entry in place of an item's STEPS cells.
INLINE long summary_index(tile_cursor tile) { return tile.number * STRIDE + get_local_id(0) * LANES; }

// Cells past the end read as `missing`.
INLINE void load_tile(lane* values, global const real* array, tile_cursor tile, real missing) {
  array += first_cell(tile);
  if (is_whole(tile)) {
    UNROLLED (i, STEPS) values[i] = LOAD_LANE(array + i * STRIDE);
    return;
  }
  UNROLLED (i, STEPS) {
    const long left = tile.cells - first_cell(tile) - i * STRIDE;
    values[i] = slots_below(left) ? load_slots(array + i * STRIDE, 1, 0, left) : (lane)missing;
  }
}

#define LEFT(i) (tile.cells - first_cell(tile) - (i)*STRIDE)
#define STEP_CELL(view, i) (view + view##_layout.offset + first_cell(tile) + (i)*STRIDE)
#define STORE_STEP(value, view, i) store_slots(value, STEP_CELL(view, i), 1, LEFT(i))
#define LOAD_TILE(values, view, missing) \
  lane values[STEPS];                    \
  load_tile(values, view + view##_layout.offset, tile, missing)

INLINE real group_sum(local TeamMemory* memory, lane value) {
  return sum_of_slots(team_sum(memory, (Triple){value, (lane)0, (lane)0}).x);
}

#define COLLAPSE_PARAMETERS real critical, real inverse_width, real lowest
#define COLLAPSED(density) collapsed(density, critical, inverse_width, lowest)

// The fraction in sources, where the density counts as `lowest` at least.
INLINE lane collapsed(lane density, COLLAPSE_PARAMETERS) {
  const real furthest = min((critical - lowest) * inverse_width, (real)(REAL_IS_DOUBLE ? 28 : 11));
  const lane x = min(max(critical * inverse_width - density * inverse_width, (lane)0), (lane)furthest);
#if REAL_IS_DOUBLE
  return erfc(x);
#else
  // A fit to within 8e-7 of log2(erfc(x) exp(x^2) / t), at a fraction of the built-in's cost. It is just
  // above 1 at 0.
  const real terms[] = {2.95564651e+01f, -4.46469154e+01f, 7.59892273e+00f,
                        1.28964596e+01f, -3.59227061e+00f, -4.32957506e+00f,
                        1.09249294e+00f, 3.88167667e+00f,  3.08067221e-02f};
  const lane t = 1 / (2 + x);
  lane fit = terms[0];
  UNROLLED (i, 8) fit = fit * (t - 0.25f) + terms[i + 1];
  return min(t * exp2(fit - M_LOG2E_F * x * x), (lane)1);
#endif
}

// A cell triggers at most radii below the first, which alone matters. With these two summaries, marking
// visits only the cells that are new. They are optional.
#define SUMMARY_PARAMETERS global uchar *restrict marked_steps, global real *restrict highest_unmarked
typedef VECTOR_OF(uchar) step_bits;
#define AS_MASK(bits) PASTE(convert_, VECTOR_OF(REAL_SIZED_INT))(bits)
#define AS_BITS(mask) PASTE(convert_, VECTOR_OF(uchar))(mask)

kernel REQUIRE_GROUP_SIZE void sum_collapsed(CK_VIEW(const real, field), COLLAPSE_PARAMETERS,
                                             global real* shares, int continues, SUMMARY_PARAMETERS,
                                             int is_first) {
  local TeamMemory memory;
  lane sum = 0, excess = 0;
  FOR_EACH_TILE (field) {
    const long summary = summary_index(tile);
    const lane_mask marks = marked_steps && !is_first ? AS_MASK(LOAD_LANE(marked_steps + summary)) : 0;
    LOAD_TILE(fractions, field, 0);
    UNROLLED (i, STEPS) fractions[i] = COLLAPSED(fractions[i]);
    if (!is_whole(tile))
      UNROLLED (i, STEPS) fractions[i] = slots_below(LEFT(i)) ? fractions[i] : (lane)0;
    lane part = 0, highest = 0;
    UNROLLED (i, STEPS) {
      part += fractions[i];
      highest = (marks & 1 << i) == 0 ? max(highest, fractions[i]) : highest;
    }
    add_compensated(&sum, &excess, part);
    if (marked_steps) STORE_LANE(highest, highest_unmarked + summary);
    if (marked_steps && is_first) STORE_LANE((step_bits)0, marked_steps + summary);
  }
  const real total = group_sum(&memory, sum);
  global real* own = shares + get_group_id(0);
  if (get_local_id(0) == 0) *own = continues ? *own + total : total;
}

// If there are shares, the fractions of all cells are scaled so that they add up to `wanted_sum`.
#define GAIN_PARAMETERS global const real *shares, int share_count, real wanted_sum, real efficiency
#define GAIN(memory) find_gain(memory, shares, share_count, wanted_sum, efficiency)

#if REAL_IS_DOUBLE
#define LARGEST_GAIN DBL_MAX
#else
#define LARGEST_GAIN FLT_MAX
#endif

// Turns a collapsed fraction into an ionised one.
INLINE real find_gain(local TeamMemory* memory, GAIN_PARAMETERS) {
  lane sum = 0;
  for (int i = get_local_id(0) * LANES; i < share_count; i += STRIDE)
    sum += load_slots(shares + i, 1, 0, share_count - i);
  const real total = group_sum(memory, sum);
  return total > 0 ? fmin(efficiency * wanted_sum / total, LARGEST_GAIN) : efficiency;
}

kernel REQUIRE_GROUP_SIZE void mark(CK_VIEW(const real, field), CK_VIEW(real, reach), COLLAPSE_PARAMETERS,
                                    GAIN_PARAMETERS, SUMMARY_PARAMETERS, real own_reach) {
  local TeamMemory memory;
  const real gain = GAIN(&memory);
  // The summaries of several tiles are fetched together, since little else is to be done.
  tile_cursor batch = first_tile(CK_WIDTH(field));
  for (; batch.number < batch.end; batch.number += STEPS) {
    uint pending = 0;
    UNROLLED (i, STEPS) {
      const tile_cursor tile = {min(batch.number + i, batch.end - 1), batch.end, batch.cells};
      const lane highest = marked_steps ? LOAD_LANE(highest_unmarked + summary_index(tile)) : (lane)1;
      pending |= (uint)(batch.number + i < batch.end && ANY_LANE(gain * highest >= 1)) << i;
    }
    for (; pending != 0; pending &= pending - 1) {
      const tile_cursor tile = {batch.number + (31 - clz(pending & -pending)), batch.end, batch.cells};
      lane_mask marks = marked_steps ? AS_MASK(LOAD_LANE(marked_steps + summary_index(tile))) : 0;
      LOAD_TILE(density, field, 0);
      UNROLLED (i, STEPS) {
        const lane_mask triggers = (marks & 1 << i) == 0 && gain * COLLAPSED(density[i]) >= 1;
        if (!ANY_LANE(triggers)) continue;
        const lane before =
            NEEDS_OLD_REACH(!marked_steps) ? load_slots(STEP_CELL(reach, i), 1, 0, LEFT(i)) : 0;
        STORE_STEP(marked(before, triggers, own_reach), reach, i);
        marks = triggers ? marks | 1 << i : marks;
      }
      if (marked_steps) STORE_LANE(AS_BITS(marks), marked_steps + summary_index(tile));
    }
  }
}

// `neutral` may be `reach`. A `probe` that is not finite spoils the result.
kernel REQUIRE_GROUP_SIZE void neutral_fraction(CK_VIEW(const real, field), CK_VIEW(const real, reach),
                                                CK_VIEW(real, neutral), COLLAPSE_PARAMETERS, GAIN_PARAMETERS,
                                                global const real* probe) {
  local TeamMemory memory;
  const real gain = GAIN(&memory);
  const bool is_spoilt = probe && !ANY_LANE(is_finite((lane)*probe));
  FOR_EACH_TILE (field) {
    LOAD_TILE(density, field, 0);
    LOAD_TILE(reached, reach, 0);
    UNROLLED (i, STEPS) {
      const lane rest = 1 - gain * COLLAPSED(density[i]);
      STORE_STEP(is_spoilt ? (lane)NAN : reached[i] > 0 || rest < 0 ? (lane)0 : rest, neutral, i);
    }
  }
}

// Adds the sums of the neutral fraction, the neutral mass and all mass to three arrays of shares. Unless
// `temperature` is left out, it gets the neutral mass times `scale`.
kernel REQUIRE_GROUP_SIZE void weigh_neutral(CK_VIEW(const real, neutral), CK_VIEW(const real, density),
                                             CK_VIEW(real, temperature), real scale, global real* shares,
                                             int continues) {
  local TeamMemory memory;
  lane sums[3] = {(lane)0, (lane)0, (lane)0}, excesses[3] = {(lane)0, (lane)0, (lane)0};
  FOR_EACH_TILE (neutral) {
    LOAD_TILE(fraction, neutral, 0);
    LOAD_TILE(contrast, density, -1);
    UNROLLED (i, STEPS) {
      const lane mass = 1 + contrast[i];
      const lane terms[3] = {fraction[i], fraction[i] * mass, mass};
      UNROLLED (term, 3) add_compensated(&sums[term], &excesses[term], terms[term]);
      if (temperature) STORE_STEP(scale * terms[1], temperature, i);
    }
  }
  const Triple total = team_sum(&memory, (Triple){sums[0], sums[1], sums[2]});
  const lane totals[3] = {total.x, total.y, total.z};
  UNROLLED (term, 3) {
    global real* own = shares + term * get_num_groups(0) + get_group_id(0);
    if (get_local_id(0) == 0) *own = (continues ? *own : 0) + sum_of_slots(totals[term]);
  }
}
