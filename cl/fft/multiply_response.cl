// The middle hook that multiplies by a real, even function of frequency, computed on the spot. The file
// included before this one defines it, for frequencies in cycles a sample along the last three axes:
//
//   INLINE lane response(const real* parameters, const lane* frequency)
#pragma once

#include "fft/job.cl"

// Bins from the middle on are negative frequencies.
INLINE real signed_bin(int bin, int length) { return bin - (2 * bin >= length ? length : 0); }

// For LANES_ALONG_LINE, where a lane holds neighbouring bins of one line.
INLINE lane signed_bins(int first, int length) {
  lane_values bins;
  UNROLLED (i, LANES) bins.each[i] = signed_bin(first + i, length);
  return bins.all;
}

// See multiply_stored.cl. A line's row holds its bins on the two other axes, the earlier in the high half.
INLINE void middle_hook(const fft_pass* pass, clane* values, int count, int line, int first_bin, int bin_step,
                        int first_entry, int entry_step, int length) {
  const fft_job* job = pass->job;
  const int slow_axis = RESPONSE_AXIS == 0 ? 1 : 0;
  const int fast_axis = RESPONSE_AXIS == 2 ? 1 : 2;
  const int slow_length = job->lengths[slow_axis];
  const int fast_length = job->lengths[fast_axis];

  lane_values slow, fast;
  for (int i = 0; i < LANES; ++i) {
    const long row =
        index_of_line(pass, LANES_ALONG_LINE ? line : line + i, job->row_offset, job->row_stride, false);
    slow.each[i] = signed_bin(row >> 32, slow_length);
    fast.each[i] = signed_bin((int)row, fast_length);
  }
  const lane_mask slow_is_nyquist = 2 * slow.all == (real)-slow_length;
  const lane_mask fast_is_nyquist = 2 * fast.all == (real)-fast_length;
  const real bin_width = 1 / (real)length;

  lane frequency[3];
  frequency[slow_axis] = slow.all / (real)slow_length;
  frequency[fast_axis] = fast.all / (real)fast_length;
  lane gains[MAX_RADIX];
  UNROLLED (i, count) {
    // The bins spread evenly over the line, so only the middle one's sign is open.
    const real bin = 2 * i + 1 == count
                         ? signed_bin(first_bin + i * bin_step, length)
                         : (real)first_bin + (real)(i * bin_step - (2 * i >= count ? length : 0));
    frequency[RESPONSE_AXIS] = (LANES_ALONG_LINE ? signed_bins(first_bin, length) : (lane)bin) * bin_width;
    gains[i] = response(job->parameters, frequency);
  }

  // A Nyquist bin stands for both signs of its frequency. Their mean keeps the result real.
  const bool has_nyquist_bin =
      length % 2 == 0 && (count == 1 ? (uint)(length / 2 - first_bin) < (LANES_ALONG_LINE ? LANES : 1)
                                     : first_bin == length / 2 % bin_step);
  if (has_nyquist_bin || ANY_LANE(slow_is_nyquist || fast_is_nyquist)) {
    frequency[slow_axis] = slow_is_nyquist ? -frequency[slow_axis] : frequency[slow_axis];
    frequency[fast_axis] = fast_is_nyquist ? -frequency[fast_axis] : frequency[fast_axis];
    UNROLLED (i, count) {
      const int bin = first_bin + i * bin_step;
      frequency[RESPONSE_AXIS] = (2 * bin == length ? bin : signed_bin(bin, length)) * bin_width;
      if (LANES_ALONG_LINE) {
        const lane bins = signed_bins(first_bin, length);
        frequency[RESPONSE_AXIS] = (2 * bins == (real)-length ? -bins : bins) * bin_width;
      }
      gains[i] = (gains[i] + response(job->parameters, frequency)) / 2;
    }
  }
  UNROLLED (i, count) values[i] = scaled(values[i], gains[i] * job->scale + job->bias);
}
