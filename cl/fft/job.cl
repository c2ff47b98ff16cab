// What a pass is told at run time, and how it finds its lines. lib/fft/pass_launch.hpp mirrors the structs.
#pragma once

#include "fft/complex.cl"

// SOURCE_FORMAT and DEST_FORMAT: see Format in lib/fft/pass.hpp.
#define COMPLEX 0
#define REAL_PART 1
#define PAIRS 2
#define HALF 3
#define HERMITIAN 4

#define SOURCE_SAMPLES (SOURCE_FORMAT == PAIRS ? 2 : 1)  // In a value.
#define DEST_SAMPLES (DEST_FORMAT == PAIRS ? 2 : 1)

// SOURCE_TWINS and DEST_TWINS: see Twins.
#define SAMPLES 1
#define LINES 2
#define SPACED(index, stride, in_twins) \
  ((in_twins) ? ((index) >> 1) * (stride) + ((index)&1) : (index) * (stride))

#define RUN_DATA 0
#define RUN_WEIGHTS 1
#define RUN_RECORD 2

// Lines are numbered along four axes. Each has an address in memory and a position on the axis being
// transformed; only samples whose position is within `extent`, and that are kept, exist.
typedef struct {
  long offset;
  long stride[4];
  long position;
  long hop[4];
  long sample_stride;
  long extent;
  long period;  // If not 0, positions wrap by this much.
  int keep_first;
  int keep_end;
} fft_side;

typedef struct {
  long count[4];
  fft_side source;
  fft_side dest;
  long row_offset;  // Where a line lies in the spectrum.
  long row_stride[4];
  int lengths[3];  // Of the transform that the response multiplies.
  int backwards;
  int run;
  int call_number;
  real scale;
  real bias;
  real weight_scale;
  real min_weight;
  real parameters[5];
  real zero;  // Mesa folds a literal 0 times NaN to 0. This also fills padding, which Rusticl miscounts.
} fft_job;

#if SOURCE_FORMAT == REAL_PART || SOURCE_FORMAT == PAIRS
typedef real source_element;
#else
typedef real2 source_element;
#endif
#if DEST_FORMAT == REAL_PART || DEST_FORMAT == PAIRS
typedef real dest_element;
#else
typedef real2 dest_element;
#endif

// See HookArguments.
typedef struct {
  long integers[4];
  real reals[8];
} hook_scalars;

#if HAS_HOOKS
#define HOOK_PARAMETERS                                                                     \
  , const hook_scalars hook, global void *hook_0, global void *hook_1, global void *hook_2, \
      global void *hook_3
#define HOOK_ARGUMENTS \
  , &hook, { hook_0, hook_1, hook_2, hook_3 }
#else
#define HOOK_PARAMETERS
#define HOOK_ARGUMENTS
#endif

#define PASS_PARAMETERS                                                                       \
  const fft_job job, global const source_element *source, global dest_element *dest,          \
      global const real2 *restrict source_factors, global const real2 *restrict dest_factors, \
      global const real2 *restrict twiddles, global const clane *restrict spectrum,           \
      global int *call_with_gaps HOOK_PARAMETERS

// The kernel's parameters, and the first line of this work-group, to hand on in one piece.
typedef struct {
  const fft_job* job;
  global const source_element* source;
  global dest_element* dest;
  global const real2* source_factors;
  global const real2* dest_factors;
  global const real2* twiddles;
  global const clane* spectrum;
  global int* call_with_gaps;
  const hook_scalars* hook;
  global void* hook_buffers[4];
  uint line[4];
  lane* tally;  // See group_hook().
} fft_pass;

#define PASS_ARGUMENTS \
  &job, source, dest, source_factors, dest_factors, twiddles, spectrum, call_with_gaps HOOK_ARGUMENTS

// Going backwards starts a pass on the data that the pass before it left in the cache.
INLINE void locate_group(fft_pass* pass, uint group, int lines_a_group, uint y, uint z) {
  const fft_job* job = pass->job;
  if (job->backwards) {
    group = get_num_groups(0) - 1 - group;
    y = job->count[2] - 1 - y;
    z = job->count[0] * job->count[1] - 1 - z;
  }
  pass->line[0] = job->count[0] == 1 ? 0 : z / (uint)job->count[1];
  pass->line[1] = z - pass->line[0] * (uint)job->count[1];
  pass->line[2] = y;
  pass->line[3] = group * lines_a_group;
}

// The weights run has work only if this call's data run met a value that was not finite.
INLINE bool has_nothing_to_do(const fft_pass* pass) {
  return pass->job->run == RUN_WEIGHTS && *pass->call_with_gaps != pass->job->call_number;
}

INLINE bool line_exists(const fft_pass* pass, int line) {
  return pass->line[3] + line < (uint)pass->job->count[3];
}

// Past the last line, the last one stands in, so that reading needs no further check.
INLINE long index_of_line(const fft_pass* pass, int line, long offset, const long* stride, bool in_twins) {
  const uint own = min(pass->line[3] + line, (uint)pass->job->count[3] - 1);
  return offset + pass->line[0] * stride[0] + pass->line[1] * stride[1] + pass->line[2] * stride[2] +
         SPACED(own, stride[3], in_twins);
}

// One line of one side. Samples first ... first + count - 1 exist.
typedef struct {
  long address;
  long origin;
  int first;
  int count;
} cursor;

INLINE cursor open_line(const fft_pass* pass, const fft_side* side, int line, int step, bool in_twins) {
  cursor at;
  at.address = index_of_line(pass, line, side->offset, side->stride, in_twins);
  at.origin = index_of_line(pass, line, side->position, side->hop, false);
  at.first = clamp((step - 1 - at.origin) / step, (long)side->keep_first, (long)side->keep_end);
  at.count =
      clamp((side->extent + step - 1 - at.origin) / step, (long)at.first, (long)side->keep_end) - at.first;
  return at;
}

INLINE bool has_sample(const cursor* at, int n) { return (uint)(n - at->first) < (uint)at->count; }

// The sample stride of a plain line. Mostly the compiler knows it, and folds it into each access.
INLINE long plain_stride(const fft_side* side, bool across, int twins) {
  return twins == LINES ? 2 : across ? side->sample_stride : 1;
}

// How far sample n + step lies from sample n.
INLINE long distance_to_next(int n, int step, long stride, int twins) {
  if (twins != SAMPLES) return step * stride;
  return step % 2 == 0 ? step / 2 * stride : SPACED(n + step, stride, true) - SPACED(n, stride, true);
}
