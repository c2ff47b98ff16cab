// Sums point sources for LANES samples a work-item.
//
// The host scales each direction cosine to under 1/32, and each coordinate by the inverse. A coordinate's
// whole part then meets the cosine as an integer that wraps, and its fraction is small enough for a real.

#include "radio/samples.cl"

// Few enough to add in a row without rounding errors building up.
#define SOURCES_A_BATCH 128

// `cosines` is [source, 3], in 64-bit fractions. `terms` has those as reals too, then the fluxes.
kernel void predict_sources(CK_VIEW(const double_bits, uvw), CK_VIEW(real2, values),
                            CK_VIEW(const real, weights), int subtracts, ulong4 scales, int sources,
                            global const ulong* restrict cosines, global const real* restrict terms) {
  const long first = get_global_id(0) * LANES;
  if (first >= CK_HEIGHT(uvw)) return;
  const int count = min((long)LANES, CK_HEIGHT(uvw) - first);

  lane_ulong wholes[3];
  lane rests[3];
  UNROLLED (axis, 3) {
    const lane_ulong coordinates = load_coordinates(uvw, uvw_layout, first, axis);
    const Fixed size = magnitude_of_product(coordinates, axis == 0   ? scales.x
                                                         : axis == 1 ? scales.y
                                                                     : scales.z);
    wholes[axis] = IS_NEGATIVE(coordinates) ? -nearest_whole(size) : nearest_whole(size);
    rests[axis] = signed_long_turns(IS_NEGATIVE(coordinates) ? ~size.fraction : size.fraction);
  }

  clane models[POLARISATIONS];
  UNROLLED (p, POLARISATIONS) models[p] = make_complex(0, 0);
  for (long batch = 0; batch < sources; batch += SOURCES_A_BATCH) {
    clane sums[POLARISATIONS];
    UNROLLED (p, POLARISATIONS) sums[p] = make_complex(0, 0);
    for (long source = batch; source < min(batch + SOURCES_A_BATCH, (long)sources); ++source) {
      global const real* own = terms + source * (3 + POLARISATIONS);
      lane_ulong whole_turns = 0;
      UNROLLED (axis, 3) whole_turns += wholes[axis] * cosines[3 * source + axis];
      lane turns = signed_long_turns(whole_turns);
      UNROLLED (axis, 3) turns += rests[axis] * own[axis];
      const clane fringe = rotation(turns);
      UNROLLED (p, POLARISATIONS) sums[p] = plus_scaled(sums[p], fringe, own[3 + p]);
    }
    UNROLLED (p, POLARISATIONS) models[p] = plus(models[p], sums[p]);
  }

  UNROLLED (p, POLARISATIONS) {
    const lane_values re = {models[p].re}, im = {models[p].im};
    for (int i = 0; i < count; ++i) {
      const long sample = first + i;
      const real2 model = is_finite_baseline(BASELINE_AT(uvw, sample)) ? (real2)(re.each[i], -im.each[i]) : 0;
      global real2* value = &CK_AT2(values, sample, p);
      *value = subtracts ? *value - usable_weight(WEIGHT_AT(weights, sample, p), model) * model : model;
    }
  }
}
