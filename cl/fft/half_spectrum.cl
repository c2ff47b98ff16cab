// A real line of 2 LENGTH samples is transformed as LENGTH complex pairs. These steps convert between
// that transform and the real line's bins 0 ... LENGTH, working on bins k and LENGTH - k together.
#pragma once

#include "fft/line_ends.cl"

#define BIN_PAIRS (LENGTH / 2 + 1)

// exp(-i pi k / LENGTH); the table follows the stages' twiddles.
INLINE clane half_twiddle(const fft_pass* pass, int k) { return spread(pass->twiddles[LENGTH + k]); }

// Twice the bins k and LENGTH - k; the host halves the scale.
INLINE void untangle(const fft_pass* pass, local const clane* slot, int k, clane* low_bin, clane* high_bin) {
  const clane low = slot[place_of_bin(k, LENGTH)];
  const clane high = conjugate(slot[k == 0 ? 0 : place_of_bin(LENGTH - k, LENGTH)]);
  const clane even = plus(low, high);
  const clane odd = times(times_minus_i(minus(low, high)), half_twiddle(pass, k));
  *low_bin = plus(even, odd);
  *high_bin = conjugate(minus(even, odd));
}

// Turns that every work-item has. Stored in one go, they share their addressing.
#define JOINT_TURNS (UNROLLS_TURNS && !BUFFERED ? BIN_PAIRS / LINE_THREADS : 0)

INLINE void give_half_spectrum(const fft_pass* pass, local clane* buffer, int own) {
  slot_end end;
  open_end(&end, pass, buffer, first_slot(DEST_ACROSS) + own, false);
#if JOINT_TURNS > 0
  const int share = share_of_line(DEST_ACROSS);
  clane low[JOINT_TURNS], high[JOINT_TURNS];
  UNROLLED (turn, JOINT_TURNS)
    untangle(pass, end.buffer, share + turn * LINE_THREADS, &low[turn], &high[turn]);
  give_values(pass, &end, low, JOINT_TURNS, share, LINE_THREADS, 0, 0);
  give_values(pass, &end, high, JOINT_TURNS, LENGTH - share, -LINE_THREADS, 0, 0);
#endif
  FOR_EACH_SHARE (k, BIN_PAIRS, DEST_ACROSS) {
    if (turn < JOINT_TURNS) continue;
    const int place = place_of_bin(k, LENGTH);
    clane bins[2];
    untangle(pass, end.buffer, k, &bins[0], &bins[1]);
    give_values(pass, &end, bins, 2, k, LENGTH - 2 * k, place, DEST_PLACE(LENGTH - k) - place);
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
