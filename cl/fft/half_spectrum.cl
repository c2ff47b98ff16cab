// A real line of 2 LENGTH samples is transformed as LENGTH complex pairs. These steps convert between
// that transform and the real line's bins 0 ... LENGTH, working on bins k and LENGTH - k together.
#pragma once

#include "fft/line_ends.cl"

#define BIN_PAIRS (LENGTH / 2 + 1)

// exp(-i pi k / LENGTH); the table follows the stages' twiddles.
INLINE clane half_twiddle(const fft_pass* pass, int k) { return spread(pass->twiddles[LENGTH + k]); }

// Gives twice the bins; the host halves the scale.
INLINE void give_half_spectrum(const fft_pass* pass, local clane* buffer, int own) {
  slot_end end;
  open_end(&end, pass, buffer, first_slot(DEST_ACROSS) + own, false);
  FOR_EACH_SHARE (k, BIN_PAIRS, DEST_ACROSS) {
    const int place = place_of_bin(k, LENGTH);
    const int partner = DEST_PLACE(LENGTH - k);
    const clane low = end.buffer[place];
    const clane high = conjugate(end.buffer[k == 0 ? 0 : partner]);
    const clane even = plus(low, high);
    const clane odd = times(times_minus_i(minus(low, high)), half_twiddle(pass, k));
    clane bins[2] = {plus(even, odd), conjugate(minus(even, odd))};
    give_values(pass, &end, bins, 2, k, LENGTH - 2 * k, place, partner - place);
  }
}

INLINE void tangle(const fft_pass* pass, local clane* slot, int k, clane low, clane high) {
  if (k == 0) low.im = high.im = 0;
  const clane even = plus(low, conjugate(high));
  const clane odd = times_minus_i(times(minus(low, conjugate(high)), conjugate(half_twiddle(pass, k))));
  slot[place_of_bin(k, LENGTH)] = swapped(minus(even, odd));
  if (k != 0) slot[place_of_bin(LENGTH - k, LENGTH)] = swapped(conjugate(plus(even, odd)));
}

// Leaves the pairs' spectrum in the buffer, swapped for the inverse stages.
INLINE void take_half_spectrum(const fft_pass* pass, local clane* buffer, int own) {
  slot_end end;
  open_end(&end, pass, buffer, first_slot(SOURCE_ACROSS) + own, true);
#if UNROLLS_TURNS && !BUFFERED
  // All reads come first, so that their latencies overlap.
  const int share = share_of_line(SOURCE_ACROSS);
  clane low[TURNS(BIN_PAIRS)], high[TURNS(BIN_PAIRS)];
  take_values(pass, &end, low, TURNS(BIN_PAIRS), share, LINE_THREADS, 0, 0);
  take_values(pass, &end, high, TURNS(BIN_PAIRS), LENGTH - share, -LINE_THREADS, 0, 0);
  FOR_EACH_SHARE (k, BIN_PAIRS, SOURCE_ACROSS) tangle(pass, end.buffer, k, low[turn], high[turn]);
#else
  FOR_EACH_SHARE (k, BIN_PAIRS, SOURCE_ACROSS) {
    const int place = place_of_bin(k, LENGTH);
    clane bins[2];
    take_values(pass, &end, bins, 2, k, LENGTH - 2 * k, place, SOURCE_PLACE(LENGTH - k) - place);
    tangle(pass, end.buffer, k, bins[0], bins[1]);
  }
#endif
}
