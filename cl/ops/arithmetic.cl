// In-place scaling and addition.
#include "ops/sweep.cl"

// NumPy rounds the product before it adds.
#pragma OPENCL FP_CONTRACT OFF

typedef enum { TIMES_NUMBER, TIMES_OPERAND, PLUS_WEIGHTED_OPERAND } Operation;

INLINE void update(Operation operation, CK_VIEW(real, array), CK_VIEW(const real, operand), real number) {
  const Sweep sweep = start_sweep(array_layout, get_local_size(0));
  global real* row = SWEPT_ROW(array, sweep);
  global const real* operand_row = SWEPT_ROW(operand, sweep);
  const long stride = CK_X_STRIDE(array);
  const long operand_stride = CK_X_STRIDE(operand);
  FOR_EACH_STRETCH (first, sweep) {
    lane a[STEPS];
    lane b[STEPS];
    UNROLLED (i, STEPS) {
      const long x = first + i * sweep.step;
      a[i] = load_slots(row + x * stride, stride, 0, sweep.end - x);
      b[i] = operation == TIMES_NUMBER
                 ? (lane)number
                 : load_slots(operand_row + x * operand_stride, operand_stride, 0, sweep.end - x);
    }
    UNROLLED (i, STEPS) {
      const long x = first + i * sweep.step;
      const lane result = operation == PLUS_WEIGHTED_OPERAND ? a[i] + number * b[i] : a[i] * b[i];
      store_slots(result, row + x * stride, stride, sweep.end - x);
    }
  }
}

kernel void scale(CK_VIEW(real, array), real factor) {
  update(TIMES_NUMBER, array, array_layout, array, array_layout, factor);
}

kernel void scale_planes(CK_VIEW(real, array), CK_VIEW(const real, factors)) {
  update(TIMES_OPERAND, array, array_layout, factors, factors_layout, 0);
}

kernel void add(CK_VIEW(real, sum), CK_VIEW(const real, term), real weight) {
  update(PLUS_WEIGHTED_OPERAND, sum, sum_layout, term, term_layout, weight);
}
