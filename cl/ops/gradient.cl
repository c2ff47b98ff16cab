// Forward differences and their negative adjoint. `field` is the first of COMPONENTS views that lie
// `component_stride` apart, and component c runs along axis AXIS(c) of the views.
#include "ops/differences.cl"
#include "ops/sweep.cl"

#define AXIS(component) (AXES >> 2 * (component)&3)

// Of the lane at `x`, the slots below this number have a successor along `axis`.
INLINE long slots_with_successor(const ck_layout layout, Sweep sweep, long x, int axis) {
  const long last = layout.extent[axis] - 1;
  if (axis == 3) return (sweep.end < last ? sweep.end : last) - x;
  return sweep.at[axis] < last ? sweep.end - x : 0;
}

// The slots from this number on have a predecessor.
INLINE long first_slot_with_predecessor(Sweep sweep, long x, int axis) {
  if (axis == 3) return x == 0;
  return sweep.at[axis] == 0 ? LANES : 0;
}

INLINE void differentiate(CK_VIEW(const real, image), CK_VIEW(real, field), long component_stride,
                          long group_width) {
  const Sweep sweep = start_sweep(image_layout, group_width);
  global const real* image_row = SWEPT_ROW(image, sweep);
  global real* field_row = SWEPT_ROW(field, sweep);
  const long stride = CK_X_STRIDE(image);
  FOR_EACH_STRETCH (first, sweep) {
    lane here[STEPS];
    lane next[STEPS][COMPONENTS];
    UNROLLED (i, STEPS) {
      const long x = first + i * sweep.step;
      global const real* source = image_row + x * stride;
      here[i] = load_slots(source, stride, 0, sweep.end - x);
      UNROLLED (c, COMPONENTS) {
        next[i][c] = load_slots(source + image_layout.stride[AXIS(c)], stride, 0,
                                slots_with_successor(image_layout, sweep, x, AXIS(c)));
      }
    }
    UNROLLED (i, STEPS) {
      const long x = first + i * sweep.step;
      UNROLLED (c, COMPONENTS) {
        const lane_mask has_next = slots_below(slots_with_successor(image_layout, sweep, x, AXIS(c)));
        store_slots(forward_difference(here[i], next[i][c], has_next),
                    field_row + c * component_stride + x * CK_X_STRIDE(field), CK_X_STRIDE(field),
                    sweep.end - x);
      }
    }
  }
}

INLINE void diverge(CK_VIEW(real, image), CK_VIEW(const real, field), long component_stride,
                    long group_width) {
  const Sweep sweep = start_sweep(image_layout, group_width);
  global real* image_row = SWEPT_ROW(image, sweep);
  global const real* field_row = SWEPT_ROW(field, sweep);
  const long stride = CK_X_STRIDE(field);
  FOR_EACH_STRETCH (first, sweep) {
    lane here[STEPS][COMPONENTS];
    lane previous[STEPS][COMPONENTS];
    UNROLLED (i, STEPS) {
      const long x = first + i * sweep.step;
      UNROLLED (c, COMPONENTS) {
        global const real* source = field_row + c * component_stride + x * stride;
        here[i][c] = load_slots(source, stride, 0, slots_with_successor(image_layout, sweep, x, AXIS(c)));
        previous[i][c] = load_slots(source - field_layout.stride[AXIS(c)], stride,
                                    first_slot_with_predecessor(sweep, x, AXIS(c)), sweep.end - x);
      }
    }
    UNROLLED (i, STEPS) {
      const long x = first + i * sweep.step;
      const lane sum = sum_backward_differences(here[i], previous[i]);
      store_slots(sum, image_row + x * CK_X_STRIDE(image), CK_X_STRIDE(image), sweep.end - x);
    }
  }
}

#define SWEEP_WITH(function)                                                                               \
  if (is_usual_sweep(image_layout, field_layout)) {                                                        \
    function(image, with_dense_rows(image_layout), field, with_dense_rows(field_layout), component_stride, \
             WIDEST_GROUP);                                                                                \
  } else {                                                                                                 \
    function(image, image_layout, field, field_layout, component_stride, get_local_size(0));               \
  }

kernel void gradient(CK_VIEW(const real, image), CK_VIEW(real, field),
                     long component_stride){SWEEP_WITH(differentiate)}

kernel void divergence(CK_VIEW(real, image), CK_VIEW(const real, field), long component_stride) {
  SWEEP_WITH(diverge)
}
