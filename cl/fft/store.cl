// The store hook: cropping, real output and reweighting around gaps.
#pragma once

#include "fft/hooks.cl"
#include "fft/reweight.cl"

INLINE cursor open_dest(const fft_pass* pass, int line) {
  cursor at = open_line(pass, &pass->job->dest, line, DEST_STEP, DEST_TWINS == LINES);
  if (!line_exists(pass, line)) at.count = 0;
  return at;
}

// The weights run yields the share of the kernel that fell on gaps, and corrects the data run's output.
INLINE bool reweights(const fft_pass* pass) { return DEST_REWEIGHTS && pass->job->run == RUN_WEIGHTS; }

INLINE void write_sample(const fft_pass* pass, const cursor* line, int n, dest_element value) {
  if (!has_sample(line, n)) return;
  global dest_element* out =
      pass->dest + line->address + SPACED(n, pass->job->dest.sample_stride, DEST_TWINS == SAMPLES);
  *out = reweights(pass) ? REWEIGHTED(*out, value, pass->job->weight_scale, pass->job->min_weight)
                         : hooked_sample(pass, out, value);
}

// Complex value n of any line.
INLINE void write_value(const fft_pass* pass, const cursor* line, int n, real2 value) {
#if DEST_FORMAT == PAIRS
  write_sample(pass, line, 2 * n, value.x);
  write_sample(pass, line, 2 * n + 1, value.y);
#elif DEST_FORMAT == REAL_PART
  write_sample(pass, line, n, value.x);
#else
  write_sample(pass, line, n, value);
#endif
}

// Whether the line can be written with write_plain().
INLINE bool is_plain_dest(const fft_pass* pass, const cursor* line) {
  const fft_side* side = &pass->job->dest;
  const bool splits_pairs =
      DEST_FORMAT == PAIRS && !DEST_ACROSS && (line->address | line->first | line->count) % 2 != 0;
  return !reweights(pass) && !splits_pairs &&
         side->sample_stride == plain_stride(side, DEST_ACROSS, DEST_TWINS);
}

#if LANES == 1
// Values first, first + step, ...
INLINE void write_plain(const fft_pass* pass, const cursor* line, const clane* values, int count, int first,
                        int step) {
  const long stride = plain_stride(&pass->job->dest, DEST_ACROSS, DEST_TWINS);
  global dest_element* at =
      pass->dest + line->address + SPACED(first * DEST_SAMPLES, stride, DEST_TWINS == SAMPLES);
  UNROLLED (i, count) {
    const int n = (first + i * step) * DEST_SAMPLES;
#if DEST_FORMAT == REAL_PART || (DEST_FORMAT == PAIRS && DEST_ACROSS)
    if (has_sample(line, n)) *at = hooked_sample(pass, at, values[i].re);
    if (DEST_FORMAT == PAIRS && has_sample(line, n + 1))
      at[stride] = hooked_sample(pass, at + stride, values[i].im);
#else
    global real* parts = (global real*)at;
    if (has_sample(line, n))
      *(global real2*)at =
          (real2)(hooked_lane(pass, parts, values[i].re), hooked_lane(pass, parts + 1, values[i].im));
#endif
    at += distance_to_next(n, step * DEST_SAMPLES, stride, DEST_TWINS);
  }
}
#endif
