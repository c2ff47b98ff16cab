// How kernels that visit each element once share out a view of rank 4. A work-item stays in one row and
// takes STEPS lanes at a time, loading all before it stores any so that the loads overlap. sweep.hpp is
// the host's side.
#pragma once

#include "runtime/slots.cl"

typedef struct {
  long at[4];  // The position of the item's first element.
  long step;   // From one of its lanes to the next.
  long end;    // Of its part of the row; 0 for an item outside the view.
} Sweep;

INLINE Sweep start_sweep(const ck_layout layout, long group_width) {
  const long depth = layout.extent[1];
  const long plane = get_global_id(2);
  const long step = group_width * LANES;
  const long span = step * STEPS * REPEATS;
  const long first = get_group_id(0) * span;
  const long w = plane < depth ? 0 : plane / depth;
  const long y = get_global_id(1);
  const long end = first + span < layout.extent[3] ? first + span : layout.extent[3];
  const Sweep sweep = {{w, plane - w * depth, y, first + get_local_id(0) * LANES},
                       step,
                       w < layout.extent[0] && y < layout.extent[2] ? end : 0};
  return sweep;
}

// In the usual launch on a GPU an item's lanes lie a constant apart. A kernel with many addresses to work
// out gains from a branch that tells the compiler so.
INLINE bool is_usual_sweep(const ck_layout first, const ck_layout second) {
  return LANES == 1 && first.stride[3] == 1 && second.stride[3] == 1 && get_local_size(0) == WIDEST_GROUP;
}

INLINE ck_layout with_dense_rows(ck_layout layout) {
  layout.stride[3] = 1;
  return layout;
}

// Repeats its body for each set of STEPS lanes; `x` is where the first of them starts.
#define FOR_EACH_STRETCH(x, sweep) \
  for (long x = sweep.at[3], turn = 0; turn < REPEATS && x < sweep.end; x += STEPS * sweep.step, ++turn)

#define SWEPT_ROW(view, sweep) (&CK_AT4(view, sweep.at[0], sweep.at[1], sweep.at[2], 0))
