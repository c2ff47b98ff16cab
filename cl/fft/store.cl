// The store hook: cropping, real output and reweighting around gaps.
#pragma once

#include "fft/job.cl"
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
  *out = reweights(pass) ? REWEIGHTED(*out, value, pass->job->weight_scale, pass->job->min_weight) : value;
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
  const bool has_whole_pairs = DEST_FORMAT != PAIRS || (line->address | line->first | line->count) % 2 == 0;
  return !reweights(pass) && (DEST_ACROSS || (pass->job->dest.sample_stride == 1 && has_whole_pairs));
}

INLINE void write_plain(const fft_pass* pass, const cursor* line, int n, real2 value) {
  global dest_element* start = pass->dest + line->address;
  const long stride = DEST_ACROSS ? pass->job->dest.sample_stride : 1;
#if DEST_FORMAT == PAIRS && !DEST_ACROSS
  if (has_sample(line, 2 * n)) ((global real2*)start)[n] = value;
#elif DEST_FORMAT == PAIRS
  if (has_sample(line, 2 * n)) start[2 * n * stride] = value.x;
  if (has_sample(line, 2 * n + 1)) start[(2 * n + 1) * stride] = value.y;
#elif DEST_FORMAT == REAL_PART
  if (has_sample(line, n)) start[n * stride] = value.x;
#else
  if (has_sample(line, n)) start[SPACED(n, stride, DEST_TWINS == SAMPLES)] = value;
#endif
}
