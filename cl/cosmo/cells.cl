// The steps of the excursion set that visit every cell of contiguous arrays. Each group takes one stretch, a
// tile at a time, and may leave its sums in `shares`. lib/cosmo/cell_steps.hpp is the host's side.

#include "cosmo/trigger.cl"
#include "runtime/slots.cl"
#include "runtime/team.cl"

#define STEPS (LANES > 1 ? 4 : 8)
#define STRIDE (GROUP_SIZE * LANES)

INLINE long stretch(long cells) {
  const long tiles = (cells + STEPS * STRIDE - 1) / (STEPS * STRIDE);
  return ((uint)tiles + (uint)get_num_groups(0) - 1) / (uint)get_num_groups(0);
}

// The item's cells of a tile are LANES from each of first, first + STRIDE, ... on. LEFT cells follow.
#define FOR_EACH_TILE(view)                                                             \
  for (long tiles = stretch(CK_WIDTH(view)),                                            \
            first = get_group_id(0) * tiles * STEPS * STRIDE + get_local_id(0) * LANES, \
            left = CK_WIDTH(view) - first;                                              \
       tiles > 0 && left > 0; --tiles, first += STEPS * STRIDE, left -= STEPS * STRIDE)
#define LEFT(i) (left - (i)*STRIDE)
#define TILE_CELL(view, i) (view + view##_layout.offset + first + (i)*STRIDE)
#define LOAD_STEP(view, i) load_slots(TILE_CELL(view, i), 1, 0, LEFT(i))
#define STORE_STEP(value, view, i) store_slots(value, TILE_CELL(view, i), 1, LEFT(i))
#define LOAD_TILE(values, view) \
  lane values[STEPS];           \
  UNROLLED (i, STEPS) values[i] = LOAD_STEP(view, i)

// Kahan's sum.
INLINE void add_compensated(lane* sum, lane* excess, lane term) {
  const lane corrected = term - *excess;
  const lane next = *sum + corrected;
  *excess = (next - *sum) - corrected;
  *sum = next;
}

INLINE real sum_of_slots(lane value) {
  const lane_values values = {value};
  real sum = 0;
  UNROLLED (i, LANES) sum += values.each[i];
  return sum;
}

// erfc(x), but no more than 1.
INLINE lane capped_erfc(lane x) {
#if REAL_IS_DOUBLE
  return x > 0 ? erfc(x) : (lane)1;
#else
  // A fit to within 3e-7 of log(erfc(x) / t) + x^2, at a fraction of the built-in's cost. It stops short of
  // denormals.
  const lane within = x > 9 ? (lane)9 : x > 0 ? x : (lane)0;
  const lane t = 2 / (2 + within);
  const real terms[] = {9.155161486e-02f, -2.521827109e-01f, 8.275957901e-02f,
                        2.809482435e-01f, -1.558637699e-01f, -3.751982477e-01f,
                        1.893246662e-01f, 1.345287357e+00f,  -6.717939023e-01f};
  lane fit = terms[0];
  UNROLLED (i, 8) fit = fit * (t - 0.5f) + terms[i + 1];
  return x > 9 ? (lane)0 : x > 0 ? t * exp(fit - within * within) : (lane)1;
#endif
}

#if REAL_IS_DOUBLE
#define LARGEST_GAIN DBL_MAX
#else
#define LARGEST_GAIN FLT_MAX
#endif

// Of one radius.
typedef struct {
  real threshold;  // The lowest density that triggers.
  real gain;       // Turns a collapsed fraction into an ionised one.
} barrier_height;

#define COLLAPSE_PARAMETERS real critical, real inverse_width, real lowest
#define COLLAPSED(density) capped_erfc((critical - ((density) > lowest ? (density) : lowest)) * inverse_width)

kernel REQUIRE_GROUP_SIZE void sum_collapsed(CK_VIEW(const real, field), COLLAPSE_PARAMETERS,
                                             global real* shares, int continues) {
  local TeamMemory memory;
  lane sum = 0, excess = 0;
  FOR_EACH_TILE(field) {
    LOAD_TILE(density, field);
    lane tile = 0;
    UNROLLED (i, STEPS) tile += slots_below(LEFT(i)) ? COLLAPSED(density[i]) : (lane)0;
    add_compensated(&sum, &excess, tile);
  }
  const real total = sum_of_slots(team_sum(&memory, (Triple){sum, (lane)0, (lane)0}).x);
  global real* own = shares + get_group_id(0);
  if (get_local_id(0) == 0) *own = continues ? *own + total : total;
}

// One group. The collapsed fraction rises with the density, so marking needs only the density at which it is
// enough. `wanted_sum` is what the fractions of all cells are scaled to, if there are shares.
kernel REQUIRE_GROUP_SIZE void find_barrier(global const real* shares, int count, real wanted_sum,
                                            real efficiency, COLLAPSE_PARAMETERS,
                                            global barrier_height* barriers, int radius) {
  local TeamMemory memory;
  lane sum = 0;
  for (int i = get_local_id(0) * LANES; i < count; i += STRIDE)
    sum += load_slots(shares + i, 1, 0, count - i);
  const real total = sum_of_slots(team_sum(&memory, (Triple){sum, (lane)0, (lane)0}).x);
  if (get_local_id(0) == 0) {
    const real gain = total > 0 ? fmin(efficiency * wanted_sum / total, LARGEST_GAIN) : efficiency;
    real x = 0;
    for (real step = 16; step > (REAL_IS_DOUBLE ? 1e-16f : 2e-8f); step /= 2) {
      const lane_values fraction = {capped_erfc((lane)(x + step))};
      if (gain * fraction.each[0] >= 1) x += step;
    }
    const real threshold = critical - x / inverse_width;
    barriers[radius].threshold = gain < 1 ? INFINITY : threshold <= lowest ? -INFINITY : threshold;
    barriers[radius].gain = gain;
  }
}

kernel REQUIRE_GROUP_SIZE void mark(CK_VIEW(const real, field), CK_VIEW(real, reach),
                                    global const barrier_height* barriers, int radius, real own_reach,
                                    int paints) {
  const real threshold = barriers[radius].threshold;
  FOR_EACH_TILE(field) {
    LOAD_TILE(density, field);
    UNROLLED (i, STEPS) {
      const lane_mask triggers = density[i] >= threshold;
      if (ANY_LANE(triggers))
        STORE_STEP(marked(NEEDS_OLD_REACH(paints) ? LOAD_STEP(reach, i) : 0, triggers, own_reach), reach, i);
    }
  }
}

// `neutral` may be `reach`. A `probe` that is not finite spoils the result.
kernel REQUIRE_GROUP_SIZE void neutral_fraction(CK_VIEW(const real, field), CK_VIEW(const real, reach),
                                                CK_VIEW(real, neutral), COLLAPSE_PARAMETERS,
                                                global const barrier_height* barriers, int radius,
                                                global const real* probe) {
  const real gain = barriers[radius].gain;
  const bool is_spoilt = probe && !ANY_LANE(is_finite((lane)*probe));
  FOR_EACH_TILE(field) {
    LOAD_TILE(density, field);
    LOAD_TILE(reached, reach);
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
  FOR_EACH_TILE(neutral) {
    LOAD_TILE(fraction, neutral);
    LOAD_TILE(contrast, density);
    UNROLLED (i, STEPS) {
      const lane mass = slots_below(LEFT(i)) ? 1 + contrast[i] : (lane)0;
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
