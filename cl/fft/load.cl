// The load hook: padding, wrapping, real input and the screening of gaps.
#pragma once

#include "fft/job.cl"

INLINE cursor open_source(const fft_pass* pass, int line) {
  cursor at = open_line(pass, &pass->job->source, line, SOURCE_STEP, SOURCE_TWINS == LINES);
#if SOURCE_IS_WHOLE
  at.first = 0;
  at.count = LENGTH * SOURCE_SAMPLES;
#endif
  return at;
}

INLINE source_element read_sample(const fft_pass* pass, const cursor* line, int n) {
  const fft_side* side = &pass->job->source;
  long sample = n;
  bool exists = SOURCE_IS_WHOLE || has_sample(line, n);
  if (SOURCE_WRAPS && !exists) {
    sample += n < line->first ? side->period : -side->period;
    exists = (ulong)(line->origin + sample) < (ulong)side->extent;
  }
  long address = line->address + SPACED(sample, side->sample_stride, SOURCE_TWINS == SAMPLES);
#if SOURCE_FORMAT == HERMITIAN
  const long past_middle = 2 * (line->origin + sample * SOURCE_STEP) - side->extent;
  if (past_middle > 0) {
    address = SOURCE_TWINS == SAMPLES
                  ? line->address + SPACED(sample - past_middle, side->sample_stride, true)
                  : address - past_middle * (side->sample_stride / SOURCE_STEP);
  }
  return exists ? pass->source[address] * (real2)(1, past_middle > 0 ? -1 : 1) : (real2)0;
#else
  return exists ? pass->source[address] : (source_element)0;
#endif
}

// Complex value n of any line.
INLINE real2 read_value(const fft_pass* pass, const cursor* line, int n) {
#if SOURCE_FORMAT == PAIRS
  return (real2)(read_sample(pass, line, 2 * n), read_sample(pass, line, 2 * n + 1));
#elif SOURCE_FORMAT == REAL_PART
  return (real2)(read_sample(pass, line, n), 0);
#else
  return read_sample(pass, line, n);
#endif
}

// Whether values 0 ... count - 1 can be read with read_plain().
INLINE bool is_plain_source(const fft_pass* pass, const cursor* line, int count) {
  const fft_side* side = &pass->job->source;
  const bool wraps = SOURCE_WRAPS && line->count < SOURCE_SAMPLES * count;
  const bool splits_pairs =
      SOURCE_FORMAT == PAIRS && !SOURCE_ACROSS && (line->address | line->first | line->count) % 2 != 0;
  return SOURCE_FORMAT != HERMITIAN && !wraps && !splits_pairs &&
         side->sample_stride == plain_stride(side, SOURCE_ACROSS, SOURCE_TWINS);
}

// Values first, first + step, ...
INLINE void read_plain(const fft_pass* pass, const cursor* line, clane* values, int count, int first,
                       int step) {
  const long stride = plain_stride(&pass->job->source, SOURCE_ACROSS, SOURCE_TWINS);
  global const source_element* at =
      pass->source + line->address + SPACED(first * SOURCE_SAMPLES, stride, SOURCE_TWINS == SAMPLES);
#define IF_PRESENT(n, sample) (SOURCE_WRAPS || SOURCE_IS_WHOLE || has_sample(line, n) ? (sample) : 0)
  UNROLLED (i, count) {
    const int n = (first + i * step) * SOURCE_SAMPLES;
#if SOURCE_FORMAT == PAIRS && SOURCE_ACROSS
    values[i] = make_complex(IF_PRESENT(n, *at), IF_PRESENT(n + 1, at[stride]));
#elif SOURCE_FORMAT == REAL_PART
    values[i] = make_complex(IF_PRESENT(n, *at), 0);
#else
    values[i] = spread(IF_PRESENT(n, *(global const real2*)at));
#endif
    at += distance_to_next(n, step * SOURCE_SAMPLES, stride, SOURCE_TWINS);
  }
#undef IF_PRESENT
}

// One NaN would spoil a whole transform. The data run zeroes such gaps and notes that it met them; the
// weights run transforms a map of them in place of the data.
INLINE void screen_gaps(const fft_pass* pass, clane* values, int count) {
  clane probes = make_complex(0, 0);  // Zero times a gap is NaN.
  UNROLLED (i, count) probes = plus_scaled(probes, values[i], pass->job->zero);
  const lane probe = probes.re + probes.im;
  const bool maps_gaps = pass->job->run == RUN_WEIGHTS;
  if (!maps_gaps && !ANY_LANE(probe != 0)) return;
  if (!maps_gaps) *pass->call_with_gaps = pass->job->call_number;

  const lane gap = maps_gaps ? 1 : 0;
  UNROLLED (i, count) {
    const clane kept = scaled(values[i], 1 - gap);
    const lane_mask re_is_finite = is_finite(values[i].re);
    const lane_mask im_is_finite = is_finite(values[i].im);
    if (SOURCE_FORMAT == PAIRS) {
      values[i] = make_complex(re_is_finite ? kept.re : gap, im_is_finite ? kept.im : gap);
    } else {
      // The kernel is real, so each part of a complex value gets its own weight.
      const lane_mask both = re_is_finite && im_is_finite;
      values[i] = make_complex(both ? kept.re : gap, both                       ? kept.im
                                                     : SOURCE_FORMAT == COMPLEX ? gap
                                                                                : (lane)0);
    }
  }
}
