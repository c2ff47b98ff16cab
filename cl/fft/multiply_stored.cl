// The middle hook that multiplies by a stored spectrum. A record run through the same pass stores it, as
// its destination, so its layout is whatever that pass reads fastest.
#pragma once

#include "fft/job.cl"

// `values` are bins first_bin, first_bin + bin_step, ... of LANES lines from `line` on. Their entries in
// the spectrum are first_entry, first_entry + entry_step, ... of the work-group's block.
INLINE void middle_hook(const fft_pass* pass, clane* values, int count, int line, int first_bin, int bin_step,
                        int first_entry, int entry_step, int length) {
  const fft_job* job = pass->job;
  const long first_row = index_of_line(pass, 0, job->row_offset, job->row_stride, false);
  const long first = (ulong)first_row / LANES * length + first_entry;
  // Loads come first and under no branch, so that the compiler can start them before the transform.
  clane entries[MAX_RADIX];
  UNROLLED (i, count) entries[i] = pass->spectrum[first + i * entry_step];
  if (job->run == RUN_RECORD) {
    UNROLLED (i, count) ((global clane*)pass->dest)[first + i * entry_step] = scaled(values[i], job->scale);
  }
  UNROLLED (i, count) values[i] = times(values[i], entries[i]);
}
