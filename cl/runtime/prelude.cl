// Precedes every program: the kernel's side of the launcher.
#pragma once

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define INLINE static inline __attribute__((always_inline))
#define REQUIRE_GROUP_SIZE __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))

#define PASTE_EXPANDED(a, b) a##b
#define PASTE(a, b) PASTE_EXPANDED(a, b)

// A loop whose index is a constant in every turn, so that arrays it indexes stay in registers.
// Given the plain pragma, Clang unrolls a helper's loop partly before inlining makes its count known.
#if defined(__clang__) && !defined(__NV_CL_C_VERSION)
#define UNROLL_FULLY _Pragma("clang loop unroll(full)")
#else
#define UNROLL_FULLY _Pragma("unroll")
#endif
#define ROLLED _Pragma("unroll 1")
#define UNROLLED(i, count) \
  UNROLL_FULLY             \
  for (int i = 0; i < (count); ++i)

// A view's axes are right-aligned: index 3 is its last axis, and missing ones have extent 1.
typedef struct {
  long offset;
  long extent[4];
  long stride[4];
} ck_layout;

#define CK_VIEW(type, name) global type *name, const ck_layout name##_layout

#define CK_WIDTH(view) (view##_layout.extent[3])
#define CK_HEIGHT(view) (view##_layout.extent[2])
#define CK_DEPTH(view) (view##_layout.extent[1])
#define CK_X_STRIDE(view) (view##_layout.stride[3])
#define CK_Y_STRIDE(view) (view##_layout.stride[2])
#define CK_Z_STRIDE(view) (view##_layout.stride[1])

#define CK_AT4(view, w, z, y, x)                                                                            \
  view[view##_layout.offset + (w)*view##_layout.stride[0] + (z)*CK_Z_STRIDE(view) + (y)*CK_Y_STRIDE(view) + \
       (x)*CK_X_STRIDE(view)]
#define CK_AT3(view, z, y, x) CK_AT4(view, 0, z, y, x)
#define CK_AT2(view, y, x) CK_AT4(view, 0, 0, y, x)
#define CK_AT1(view, x) CK_AT4(view, 0, 0, 0, x)

#define CK_INSIDE2(view, y, x) ((x) < CK_WIDTH(view) && (y) < CK_HEIGHT(view))
#define CK_INSIDE3(view, z, y, x) (CK_INSIDE2(view, y, x) && (z) < CK_DEPTH(view))
