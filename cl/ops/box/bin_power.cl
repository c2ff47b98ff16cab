// Sums modes into bins of wavenumber. Along a row the wavenumber only grows, so a work-item can find the
// modes of its own bins and needs no atomics. Each bin has several shares, which merge_shares() adds up.

#include "ops/box/modes.cl"
#include "runtime/sums.cl"

typedef PASTE(REAL, 4) real4;

// lib/ops/power_spectrum.cpp mirrors this. Amplitudes are divided by 2^exponent before they are squared,
// so that the field's unit cannot make the power overflow or vanish.
typedef struct {
  real4 sum;     // Of k, power and k^rank times power.
  real4 excess;  // Kahan's correction, to subtract.
  long count;
  int exponent;
} bin_sums;

#define EXPONENT_LIMIT (REAL_IS_DOUBLE ? 1020 : 124)

INLINE real power_of_two(int exponent) {
#if REAL_IS_DOUBLE
  return as_double(exponent > -1023 ? (long)(exponent + 1023) << 52 : 0L);
#else
  return as_float(exponent > -127 ? (exponent + 127) << 23 : 0);
#endif
}

INLINE bin_sums no_modes(void) {
  const bin_sums sums = {(real4)0, (real4)0, 0, -EXPONENT_LIMIT};
  return sums;
}

INLINE void raise_exponent(bin_sums* sums, int exponent) {
  if (exponent <= sums->exponent) return;
  const real factor = power_of_two(2 * (sums->exponent - exponent));
  sums->sum *= (real4)(1, factor, factor, 1);
  sums->excess *= (real4)(1, factor, factor, 1);
  sums->exponent = exponent;
}

INLINE void add_terms(bin_sums* sums, real4 terms) { ADD_COMPENSATED(real4, sums->sum, sums->excess, terms); }

INLINE real4 larger(real4 a, real4 b) { return a > b ? a : b; }

// `low` and `high` hold four mirror images, which together stand for `count` modes.
INLINE void add_modes(bin_sums* sums, real4 low, real4 high, int count, real square, int rank) {
  real4 largest = larger(larger(low, -low), larger(high, -high));
  largest = larger(largest, largest.zwxy);
  largest = larger(largest, largest.yxwz);
  if (largest.x > power_of_two(sums->exponent)) {
    raise_exponent(sums, min(ilogb(largest.x), EXPONENT_LIMIT - 4) + 4);
  }
  low *= power_of_two(-sums->exponent);
  high *= power_of_two(-sums->exponent);
  const real4 squared = low * low + high * high;
  const real power = ((squared.x + squared.y) + (squared.z + squared.w)) * (real)0.25f;
  const real k = sqrt(square);
  const real weight = rank == 3 ? k * square : rank == 2 ? square : k;
  add_terms(sums, (real)count * (real4)(k, power, weight * power, 0));
  sums->count += count;
}

// A work-item takes BINS_AN_ITEM bins of every `chunks`th set of rows, and of those every `ways`th mode.
kernel void bin_power(MODE_PARAMETERS, global const ulong* restrict edges, global bin_sums* restrict shares,
                      long row_count, uint bins, uint ways, uint chunks, real column_step, int rank,
                      int continues) {
  const uint spans = (bins + BINS_AN_ITEM - 1) / BINS_AN_ITEM;
  const uint item = get_global_id(0);
  const uint way = item % ways;
  const uint first_bin = item / ways % spans * BINS_AN_ITEM;
  const uint chunk = item / ways / spans;
  if (chunk >= chunks) return;
  const int own_bins = BINS_AN_ITEM == 1 ? 1 : min(bins - first_bin, (uint)BINS_AN_ITEM);
  shares += (long)(chunk * ways + way) * bins + first_bin;
  edges += first_bin;

  bin_sums sums[BINS_AN_ITEM];
  for (int bin = 0; bin < own_bins; ++bin) sums[bin] = continues ? shares[bin] : no_modes();
  const ulong lowest = edges[0];
  const ulong beyond = edges[own_bins];
  const real below_lowest = rounded_square(lowest) * (1 - (real)4e-6f);

  for (long row = chunk; row < row_count; row += chunks) {
    const row_set rows = find_rows(&grid, squares, &block_layout, row);
    if (rows.square >= beyond) continue;
    // A cheap guess that is never past the first mode to take.
    const real missing = below_lowest - rounded_square(rows.square);
    const real guess = missing > 0 ? sqrt(missing) / column_step : 0;
    const long first = (guess < (real)1e12f ? (long)guess : 1L << 39) - grid.corner[2];

    int bin = 0;
    for (long x = (first > 0 ? first : 0) + way; x < CK_WIDTH(block); x += ways) {
      const ulong square = add_squares(rows.square, rows.column_squares[x]);
      if (square >= beyond) break;
      if (square < lowest) continue;
      while (BINS_AN_ITEM > 1 && square >= edges[bin + 1]) ++bin;
      const long column = grid.corner[2] + x;
      const int count = rows.distinct * (column == 0 || 2 * column == grid.length[2] ? 1 : 2);
      add_modes(&sums[bin], (real4)(MIRROR_IMAGE(block, rows, 0, x), MIRROR_IMAGE(block, rows, 1, x)),
                (real4)(MIRROR_IMAGE(block, rows, 2, x), MIRROR_IMAGE(block, rows, 3, x)), count,
                rounded_square(square), rank);
    }
  }
  for (int bin = 0; bin < own_bins; ++bin) shares[bin] = sums[bin];
}

// Leaves `kept` of the `total` entries, each holding those a multiple of `kept` after it as well.
kernel void merge_shares(global bin_sums* shares, long kept, long total) {
  const long own = get_global_id(0);
  if (own >= kept) return;
  bin_sums sums = shares[own];
  for (long other = own + kept; other < total; other += kept) {
    bin_sums part = shares[other];
    raise_exponent(&part, sums.exponent);
    raise_exponent(&sums, part.exponent);
    add_terms(&sums, part.sum - part.excess);
    sums.count += part.count;
  }
  shares[own] = sums;
}
