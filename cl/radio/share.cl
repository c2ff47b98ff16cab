// How kernels share out a list of any length among a fixed number of work-items, and sum over it.
// lib/radio/sample_list.hpp is the host's side.
#pragma once

#include "runtime/sums.cl"

// Work-items take stretches of the list in turn.
#define FOR_EACH_OWN(i, count)                                                                          \
  for (long start = get_global_id(0) * STRETCH; start < (count); start += get_global_size(0) * STRETCH) \
    for (long i = start; i < start + STRETCH && i < (count); ++i)

// Compensated, after Kahan.
typedef struct {
  lane value;
  lane excess;
} Sum;

INLINE void add_to(Sum* sum, lane term) { add_compensated(&sum->value, &sum->excess, term); }
