// out[i] = sum over j of taps[j] in[i + first + j], for small kernels of TAPS_Z x TAPS_Y x TAPS_X.
// A work-group copies a tile of the input to local memory, which is where edges are dealt with. A
// work-item then computes RUNS blocks of ROWS x LANES outputs; each value it loads serves up to TAPS_Y.

#include "fft/reweight.cl"
#include "runtime/lanes.cl"

// NAN_TREATMENT: see NanTreatment.
#define PROPAGATE 0
#define INTERPOLATE 1

#define OUTPUT_WIDTH (RUNS * GROUP_SIZE * LANES)
#define TILE_WIDTH (OUTPUT_WIDTH + TAPS_X - 1)
#define TILE_HEIGHT (ROWS + TAPS_Y - 1)
#define PITCH ((TILE_WIDTH + LANES - 1) / LANES * LANES)

#if LANES == 1
#define UNROLL_IF_SCALAR UNROLL_FULLY
#else
#define UNROLL_IF_SCALAR ROLLED
#endif
#if UNROLLS_TAPS
#define ALONG_TAPS UNROLL_FULLY
#else
#define ALONG_TAPS ROLLED
#endif

typedef struct {
  global const real* image;
  const ck_layout* in_layout;
  long top;
  long left;
  int is_periodic;
  int width;  // The tile's columns that some stored output needs.
} window;

// Where `index` lies on an axis, or -1 if outside. Only outputs that are not stored wrap more than once.
INLINE long locate(long index, long extent, int is_periodic) {
  if (is_periodic) index += index < 0 ? extent : index >= extent ? -extent : 0;
  return index < extent ? max(index, -1L) : -1;
}

// Whether the LANES columns from `x` on lie wholly inside the input, side by side.
INLINE bool is_plain(const window* from, int x) {
  const ck_layout in_layout = *from->in_layout;
  return x < PITCH && from->top >= 0 && from->top + TILE_HEIGHT <= CK_HEIGHT(in) && from->left + x >= 0 &&
         from->left + x + LANES <= CK_WIDTH(in) && (LANES == 1 || CK_X_STRIDE(in) == 1);
}

#define TURN_WIDTH (GROUP_SIZE * LANES)
// Turns whose loads are all under way before the first is needed.
#define BATCH (LANES == 1 ? (PITCH + TURN_WIDTH - 1) / TURN_WIDTH : 1)

// For vectors, which one work-item loads: only the few columns beyond an edge are taken one by one.
INLINE void load_edge_tile(local real* tile, const window* from) {
  const ck_layout in_layout = *from->in_layout;
  const int begin = clamp(-from->left, 0L, (long)from->width);
  const int inside = clamp(CK_WIDTH(in) - from->left, (long)begin, (long)from->width);
  const int end = inside - begin >= LANES && CK_X_STRIDE(in) == 1 ? inside : begin;
  ROLLED
  for (int y = 0; y < TILE_HEIGHT; ++y, tile += PITCH) {
    const long row = locate(from->top + y, CK_HEIGHT(in), from->is_periodic);
    // The last lane's spare slots read on, and must not meet denormals.
    for (int x = row < 0 ? 0 : from->width / LANES * LANES; x < PITCH && x < from->width + LANES; x += LANES)
      STORE_LANE((lane)0, tile + x);
    if (row < 0) continue;
    global const real* values = from->image + row * CK_Y_STRIDE(in);
    for (int x = begin; x < end; x += LANES) {
      const int at = x + LANES < end ? x : end - LANES;
      STORE_LANE(LOAD_LANE(values + from->left + at), tile + at);
    }
    for (int x = begin == 0 ? end : 0; x < from->width; x = x + 1 == begin ? end : x + 1) {
      const long column = locate(from->left + x, CK_WIDTH(in), from->is_periodic);
      tile[x] = column < 0 ? 0 : values[column * CK_X_STRIDE(in)];
    }
  }
}

INLINE void load_tile(local real* tile, const window* from, int item) {
  if (LANES > 1 && !(is_plain(from, 0) && is_plain(from, PITCH - LANES))) {
    load_edge_tile(tile, from);
    return;
  }
  const ck_layout in_layout = *from->in_layout;
  global const real* corner = from->image + from->top * CK_Y_STRIDE(in) + from->left * CK_X_STRIDE(in);
  ROLLED
  for (int first = 0; first < PITCH; first += BATCH * TURN_WIDTH) {
    lane loaded[BATCH][TILE_HEIGHT];
    UNROLLED (turn, BATCH) {
      const int x = first + turn * TURN_WIDTH + item * LANES;
      if (is_plain(from, x))
        UNROLLED (y, TILE_HEIGHT)
          loaded[turn][y] = LOAD_LANE(corner + y * CK_Y_STRIDE(in) + x * CK_X_STRIDE(in));
    }
    UNROLLED (turn, BATCH) {
      const int x = first + turn * TURN_WIDTH + item * LANES;
      if (is_plain(from, x))
        UNROLLED (y, TILE_HEIGHT) STORE_LANE(loaded[turn][y], tile + y * PITCH + x);
    }
  }
  if (is_plain(from, 0) && is_plain(from, PITCH - LANES)) return;

  ROLLED
  for (int first = item * LANES; first < PITCH; first += TURN_WIDTH) {
    if (is_plain(from, first)) continue;
    ROLLED
    for (int x = first; x < first + LANES; ++x) {
      const long column = locate(from->left + x, CK_WIDTH(in), from->is_periodic);
      _Pragma("unroll 4") for (int y = 0; y < TILE_HEIGHT; ++y) {
        const long row = locate(from->top + y, CK_HEIGHT(in), from->is_periodic);
        tile[y * PITCH + x] =
            (row | column) < 0 ? 0 : from->image[row * CK_Y_STRIDE(in) + column * CK_X_STRIDE(in)];
      }
    }
  }
}

typedef struct {
  lane sum[ROWS];
  lane lost[ROWS];  // The taps that fell on gaps.
} outputs;

INLINE void add_column(outputs* out, local const real* column, constant real* taps) {
  UNROLLED (i, TILE_HEIGHT) {
    const lane sample = LOAD_LANE(column + i * PITCH);
    const lane_mask is_number = is_finite(sample);
    const lane value = NAN_TREATMENT == PROPAGATE ? sample : is_number ? sample : (lane)0;
    UNROLLED (j, TAPS_Y) {
      if (i - j < 0 || i - j >= ROWS) continue;
      out->sum[i - j] += taps[j * TAPS_X] * value;
      if (NAN_TREATMENT == INTERPOLATE)
        out->lost[i - j] += taps[j * TAPS_X] * (is_number ? (lane)0 : (lane)1);
    }
  }
}

INLINE void store_column(global real* place, const ck_layout* layout, long y, long x, const outputs* result,
                         real inverse_sum, real min_weight) {
  const ck_layout out_layout = *layout;
  const int rows = min((long)ROWS, CK_HEIGHT(out) - y);
  const int count = min((long)LANES, CK_WIDTH(out) - x);
  if (count <= 0) return;
  UNROLLED (i, ROWS) {
    if (i >= rows) continue;  // With a break, AMD's compiler keeps the sums in memory.
    lane_values value = {result->sum[i]};
    if (NAN_TREATMENT == PROPAGATE) value.all = is_finite(value.all) ? value.all : (lane)NAN;
    if (NAN_TREATMENT == INTERPOLATE)
      value.all = REWEIGHTED(value.all, result->lost[i], inverse_sum, min_weight);
    if (LANES == 1 || (count == LANES && CK_X_STRIDE(out) == 1)) {
      STORE_LANE(value.all, place + i * CK_Y_STRIDE(out));
    } else {
      ROLLED
      for (int l = 0; l < count; ++l) place[i * CK_Y_STRIDE(out) + l * CK_X_STRIDE(out)] = value.each[l];
    }
  }
}

kernel REQUIRE_GROUP_SIZE void convolve_directly(CK_VIEW(const real, in), CK_VIEW(real, out),
                                                 constant real* taps, long first_z, long first_y,
                                                 long first_x, int is_periodic, real inverse_sum,
                                                 real min_weight) {
  local real tile[TILE_HEIGHT * PITCH] __attribute__((aligned(sizeof(lane))));
  const int item = GROUP_SIZE == 1 ? 0 : get_local_id(0);
  const long x = get_group_id(0) * OUTPUT_WIDTH;
  const long y = get_group_id(1) * ROWS;
  const uint plane = out_layout.extent[0] == 1 ? 0 : (uint)get_group_id(2) / (uint)CK_DEPTH(out);
  const long z = get_group_id(2) - plane * CK_DEPTH(out);
  const int width = min(CK_WIDTH(out) - x, (long)OUTPUT_WIDTH);
  const int runs = LANES == 1 ? RUNS : (width + TURN_WIDTH - 1) / TURN_WIDTH;

  outputs results[RUNS];
  UNROLL_IF_SCALAR
  for (int run = 0; run < runs; ++run)
    UNROLLED (i, ROWS) results[run].sum[i] = results[run].lost[i] = 0;
  ROLLED
  for (int k = 0; k < TAPS_Z; ++k, taps += TAPS_Y * TAPS_X) {
    const long layer = locate(z + first_z + k, CK_DEPTH(in), is_periodic);
    const window from = {&CK_AT4(in, plane, layer, 0, 0),
                         &in_layout,
                         y + first_y,
                         x + first_x,
                         is_periodic,
                         width + TAPS_X - 1};
    if (TAPS_Z > 1 && GROUP_SIZE > 1) barrier(CLK_LOCAL_MEM_FENCE);
    if (layer >= 0) load_tile(tile, &from, item);
    if (GROUP_SIZE > 1) barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL_IF_SCALAR
    for (int run = 0; run < runs && layer >= 0; ++run) {
      outputs sums = results[run];
      local const real* corner = tile + (run * GROUP_SIZE + item) * LANES;
      ALONG_TAPS for (int j = 0; j < TAPS_X; ++j) add_column(&sums, corner + j, taps + j);
      results[run] = sums;
    }
  }
  UNROLL_IF_SCALAR
  for (int run = 0; run < runs; ++run) {
    const long own_x = x + (run * GROUP_SIZE + item) * LANES;
    store_column(&CK_AT4(out, plane, z, y, own_x), &out_layout, y, own_x, &results[run], inverse_sum,
                 min_weight);
  }
}
