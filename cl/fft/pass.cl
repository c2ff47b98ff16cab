// The FFT template: load hook, FORWARD stages, middle hook, INVERSE stages, store hook. Either half may
// be left out; with both, the host includes a middle hook before this file.
//
// Forward stages decimate in frequency and inverse ones in time, each in place. So the inverse half
// starts from exactly what the forward half leaves in a work-item's registers.
//
// The outermost stage splits a line into RADIX_0 independent transforms. Where local memory holds only some
// of them, the inner stages run on PARTS parts in turn, while the others wait in registers.

#include "fft/butterfly.cl"
#include "fft/half_spectrum.cl"
#include "fft/vector_access.cl"

// MAX_RADIX roots for each stage.
constant real stage_roots[] = {STAGE_ROOTS};

// Its number, its radix, that radix's rows (see dft()), and the product of the earlier radices.
#define STAGE(number) number, RADIX_##number, RADIX_ROWS_##number, DONE_##number

// Twiddles lie stage after stage, as [value - 1][butterfly].
INLINE void apply_twiddles(const fft_pass* pass, clane* values, int radix, int rows, int done,
                           int butterfly) {
  const int rest = LENGTH / (done * radix);
  global const real2* table = pass->twiddles + (LENGTH - LENGTH / done) + butterfly;
#define TWIDDLE(i) spread(table[((i)-1) * rest])
  UNROLLED (i, radix) {
    if (i == 0) continue;
    // A product is cheaper than a load on a GPU, where loads compete with local memory.
    const int low = i % rows;
    const bool is_product = DERIVES_TWIDDLES && low != 0 && low != i;
    values[i] = times(values[i], is_product ? times(TWIDDLE(low), TWIDDLE(i - low)) : TWIDDLE(i));
  }
#undef TWIDDLE
}

#define PART_RADIX (RADIX_0 / PARTS)
#define OUTER_BUTTERFLIES (LENGTH / RADIX_0)

// What a work-item is working on.
typedef struct {
  local clane* buffer;
  int own_slot;
  int part;
  clane waiting[PARTS > 1 ? TURNS(OUTER_BUTTERFLIES) : 1][RADIX_0];
} progress;

// Parts queue up in `waiting`: they leave from the front and come back at the end.
INLINE void send_part(progress* at) {
  local clane* line = at->buffer + first_slot(SOURCE_ACROSS) * SLOT_PITCH;
  FOR_EACH_SHARE (butterfly, OUTER_BUTTERFLIES, SOURCE_ACROSS) {
    UNROLLED (i, PART_RADIX) line[butterfly + i * FIRST_STRIDE] = at->waiting[turn][i];
  }
}

INLINE void advance_parts(progress* at) {
  local const clane* line = at->buffer + first_slot(DEST_ACROSS) * SLOT_PITCH;
  TURN_PRAGMA
  for (int turn = 0; turn < TURNS(OUTER_BUTTERFLIES); ++turn) {
    UNROLLED (i, RADIX_0 - PART_RADIX) at->waiting[turn][i] = at->waiting[turn][i + PART_RADIX];
  }
  if (!INVERSE) return;
  FOR_EACH_SHARE (butterfly, OUTER_BUTTERFLIES, DEST_ACROSS) {
    UNROLLED (i, PART_RADIX) at->waiting[turn][RADIX_0 - PART_RADIX + i] = line[butterfly + i * FIRST_STRIDE];
  }
}

// One stage: forward, inverse or, around the middle hook, both.
INLINE void run_stage(const fft_pass* pass, progress* at, bool forward, bool inverse, int number, int radix,
                      int rows, int done) {
  local clane* buffer = at->buffer;
  const bool is_outermost = number == 0;
  const bool is_innermost = number == STAGES - 1;
  const bool takes = SOURCE_FORMAT != HALF && (FORWARD ? forward && is_outermost : is_innermost);
  const bool gives = !DEST_IS_HALF && (INVERSE ? inverse && is_outermost : is_innermost);
  // The buffer's padding suits work-items that go across, so a pass that transposes turns as soon as it can.
  const bool has_turned = DEST_IS_HALF && DEST_FORMAT == REAL_PART && !takes;
  const bool across = gives || has_turned ? DEST_ACROSS : SOURCE_ACROSS;
  const int slot = first_slot(across) + at->own_slot;
  const bool waits = PARTS > 1 && is_outermost;
  const int parts = is_outermost ? 1 : PARTS;
  const int butterflies = LENGTH / radix;
  const int stride = is_outermost ? FIRST_STRIDE : butterflies / done;
  constant real* roots = stage_roots + 2 * MAX_RADIX * number;

  // Past the last line that one stands in, and no barrier would order its reads before its owner's writes.
  if (!BUFFERED && takes && gives && !line_exists(pass, slot)) return;

  local clane* line = buffer + slot * SLOT_PITCH;
  slot_end source, dest;
  if (takes) open_end(&source, pass, buffer, slot, true);
  if (gives) open_end(&dest, pass, buffer, slot, false);

  FOR_EACH_SHARE (share, butterflies / parts, across) {
    const int in_first_part =
        parts == 1 ? share : (uint)share / PART_RADIX * RADIX_0 + (uint)share % PART_RADIX;
    const int butterfly = in_first_part + (parts == 1 ? 0 : at->part * PART_RADIX);
    const int remaining = is_innermost ? 0 : (uint)in_first_part / done;
    const int place = place_of_bin(in_first_part - remaining * done, done) + remaining;
    clane values[MAX_RADIX];
    if (takes) {
      take_values(pass, &source, values, radix, butterfly, butterflies, place, stride);
    } else {
      UNROLLED (i, radix) values[i] = waits ? at->waiting[turn][i] : line[place + i * stride];
    }

    if (forward) {
      dft(values, radix, rows, roots);
      if (!is_innermost) apply_twiddles(pass, values, radix, rows, done, remaining);
    }
#if FORWARD && INVERSE
    if (forward && inverse) {
      // Entries lie in the order in which the work-items reach them.
      const int first_entry = BUFFERED ? slot * LENGTH + butterfly * radix
                              : across ? butterfly * SLOTS + slot
                                       : slot * LENGTH + butterfly;
      const int entry_step = BUFFERED ? 1 : across ? butterflies * SLOTS : butterflies;
      middle_hook(pass, values, radix, slot * LANES, butterfly, butterflies, first_entry, entry_step, LENGTH);
    }
#endif
    if (inverse) {
      if (forward || takes)
        UNROLLED (i, radix) values[i] = swapped(values[i]);
      if (!is_innermost) apply_twiddles(pass, values, radix, rows, done, remaining);
      dft(values, radix, rows, roots);
      if (gives)
        UNROLLED (i, radix) values[i] = swapped(values[i]);
    }

    if (gives) {
      give_values(pass, &dest, values, radix, butterfly, butterflies, place, stride);
    } else if (waits) {
      UNROLLED (i, radix) at->waiting[turn][i] = values[i];
    } else {
      UNROLLED (i, radix) line[place + i * stride] = values[i];
    }
  }
}

// An idle group still passes every barrier, because PoCL miscompiles barriers after an early return.
#define STEP(is_compiled, is_first, call) \
  if (is_compiled) {                      \
    if (!(is_first)) SYNC();              \
    if (!is_idle) call;                   \
  }
#define FORWARD_STAGE(number)                     \
  STEP(FORWARD && (number < STAGES), number == 0, \
       run_stage(pass, &at, true, INVERSE && number == STAGES - 1, STAGE(number)))
#define INVERSE_NEEDS_NO_SYNC(number) \
  (PARTS > 1 ? number == 0 : number == STAGES - 1 && SOURCE_FORMAT != HALF)
#define INVERSE_STAGE(number)                                                 \
  STEP(INVERSE && (number < STAGES - FORWARD), INVERSE_NEEDS_NO_SYNC(number), \
       run_stage(pass, &at, false, true, STAGE(number)))

INLINE void transform_slot(const fft_pass* pass, local clane* buffer, int own, bool is_idle) {
  progress at;
  at.buffer = buffer;
  at.own_slot = own;
  // NVIDIA's compiler loses a part if the queue starts out undefined, although no such value is ever used.
  if (PARTS > 1 && !FORWARD) {
    UNROLLED (turn, TURNS(OUTER_BUTTERFLIES))
      UNROLLED (i, RADIX_0) at.waiting[turn][i] = make_complex(0, 0);
  }
  STEP(SOURCE_FORMAT == HALF, true, take_half_spectrum(pass, buffer, own));
  FORWARD_STAGE(0);
  ROLLED
  for (at.part = 0; at.part < PARTS; ++at.part) {
    STEP(PARTS > 1 && FORWARD, false, send_part(&at));
    FORWARD_STAGE(1);
    FORWARD_STAGE(2);
    FORWARD_STAGE(3);
    FORWARD_STAGE(4);
    FORWARD_STAGE(5);
    INVERSE_STAGE(5);
    INVERSE_STAGE(4);
    INVERSE_STAGE(3);
    INVERSE_STAGE(2);
    INVERSE_STAGE(1);
    STEP(PARTS > 1, !INVERSE, advance_parts(&at));
  }
  INVERSE_STAGE(0);
  STEP(DEST_IS_HALF, false, give_half_spectrum(pass, buffer, own));
}

kernel REQUIRE_GROUP_SIZE void fft_lines(PASS_PARAMETERS) {
  local clane buffer[SLOTS * SLOT_PITCH];
  fft_pass pass = {PASS_ARGUMENTS};
  locate_group(&pass, get_group_id(0), SLOTS * LANES, get_group_id(1), get_group_id(2));
#if HAS_GROUP_HOOK
  lane tally = 0;
  pass.tally = &tally;
#endif
#if BUFFERED
  if (has_nothing_to_do(&pass)) return;
  fill_buffer(&pass, buffer);
  TURN_PRAGMA
  for (int own = 0; own < SLOTS && line_exists(&pass, own * LANES); ++own)
    transform_slot(&pass, buffer, own, false);
  drain_buffer(&pass, buffer);
#else
  transform_slot(&pass, buffer, 0, has_nothing_to_do(&pass));
#endif
#if HAS_GROUP_HOOK
  group_hook(&pass, (local real*)buffer);
#endif
}
