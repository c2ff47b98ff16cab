// to[p] = the largest of from[p + offset] over a list of offsets, NaN aside. A maximum filter is a few such
// passes. A work-item takes REPEATS blocks of ROWS x COLUMNS lanes, and a group is GROUP_WIDTH items wide.
#include "runtime/slots.cl"

// See Extension.
#define REFLECT 0
#define MIRROR 1
#define NEAREST 2
#define WRAP 3
#define CONSTANT 4

#define COLUMN_STEP (GROUP_WIDTH * LANES)
#define BLOCK_WIDTH (COLUMNS * COLUMN_STEP)
#define GROUP_HEIGHT (GROUP_SIZE / GROUP_WIDTH * ROWS)

typedef COORDINATE coordinate;

typedef struct {
  global const real* volume;
  coordinate width, height, depth;
  long x_stride, y_stride, z_stride;
  int edges;
  real outside;
} Table;

// Where `index` lies on an axis, or -1 if its value is the constant. It is only a few periods away.
INLINE coordinate locate(coordinate index, coordinate extent, int edges) {
  if (index >= 0 && index < extent) return index;
  if (edges == CONSTANT) return -1;
  if (edges == NEAREST || extent == 1) return index < 0 ? 0 : extent - 1;
  const int repeats_end = edges == REFLECT;
  do {
    if (edges == WRAP) {
      index += index < 0 ? extent : -extent;
    } else {
      index = index < 0 ? -index - repeats_end : 2 * extent - 2 + repeats_end - index;
    }
  } while (index < 0 || index >= extent);
  return index;
}

#if LANES == 1

INLINE lane larger(lane best, lane value) { return fmax(best, value); }

#else

// PoCL's fmax() of vectors is slower.
INLINE lane larger(lane best, lane value) { return best > value || value != value ? best : value; }

// For a lane that straddles an edge of a row longer than itself, so that one fold brings each slot inside.
INLINE lane gather_folded(global const real* row, long x, long width, long stride, int edges, real outside) {
  const long slope = edges == WRAP ? 1 : edges == REFLECT || edges == MIRROR ? -1 : 0;
  const long edge = x < 0 ? -1 : width;
  const long edge_column = locate(edge, width, edges == CONSTANT ? NEAREST : edges);
  const long start = edge_column + slope * (x - edge);
  lane_values gathered;
  UNROLLED (slot, LANES) {
    const long column = (ulong)(x + slot) < (ulong)width ? x + slot : start + slope * slot;
    gathered.each[slot] = row[column * stride];
  }
  if (edges != CONSTANT) return gathered.all;
  const lane_mask is_outside = x < 0 ? slots_below(-x) : !slots_below(width - x);
  return is_outside ? outside : gathered.all;
}

SELDOM void gather_extended(lane_values* values, global const real* row, long x, long width, long stride,
                            int edges, real outside) {
  if (width > LANES && (x < 0 ? x + LANES > 0 : x < width && x + LANES > width)) {
    values->all = gather_folded(row, x, width, stride, edges, outside);
    return;
  }
  const long first = locate(x, width, edges);
  const long last = locate(x + LANES - 1, width, edges);
  // Most lanes do not straddle an edge.
  if ((x >= width || x + LANES <= 0) && (edges == CONSTANT || edges == NEAREST)) {
    values->all = first < 0 ? outside : row[first * stride];
    return;
  }
  if (width >= 2 * LANES && (first | last) >= 0 && abs(last - first) == LANES - 1) {
    const long step = last > first ? stride : -stride;
    lane_values gathered;
    UNROLLED (slot, LANES) gathered.each[slot] = row[first * stride + slot * step];
    values->all = gathered.all;
    return;
  }
  for (int slot = 0; slot < LANES; ++slot) {
    const long column = locate(x + slot, width, edges);
    values->each[slot] = column < 0 ? outside : row[column * stride];
  }
}

#endif

// The lane at `x` of a row. A single value lies at `column`.
INLINE lane load_extended(const Table* from, global const real* row, long x, long column) {
#if LANES == 1
  return column < 0 ? from->outside : row[column * from->x_stride];
#else
  if (x >= 0 && x + LANES <= from->width && from->x_stride == 1) return LOAD_LANE(row + x);
  lane_values values;
  gather_extended(&values, row, x, from->width, from->x_stride, from->edges, from->outside);
  return values.all;
#endif
}

INLINE void take_inside(lane best[ROWS][COLUMNS], const Table* from, coordinate z, coordinate y, coordinate x,
                        global const int4* offsets, int count) {
  global const real* corner = from->volume + z * from->z_stride + y * from->y_stride + x;
  _Pragma("unroll 2") for (int n = 0; n < count; ++n) {
    const int4 offset = offsets[n];
    global const real* first = corner + offset.z * from->z_stride + offset.y * from->y_stride + offset.x;
    UNROLLED (j, ROWS) {
      UNROLLED (i, COLUMNS)
        best[j][i] = larger(best[j][i], LOAD_LANE(first + j * from->y_stride + i * COLUMN_STEP));
    }
  }
}

// Parts of the block beyond `last_y` and `last_x` repeat those, or are left out where loads can be slow.
INLINE void take_anywhere(lane best[ROWS][COLUMNS], const Table* from, coordinate z, coordinate y,
                          coordinate x, coordinate last_y, coordinate last_x, global const int4* offsets,
                          int count) {
  ROLLED
  for (int n = 0; n < count; ++n) {
    const int4 offset = offsets[n];
    const coordinate slice = locate(z + offset.z, from->depth, from->edges);
    coordinate starts[COLUMNS];
    coordinate columns[COLUMNS];
    UNROLLED (i, COLUMNS) {
      starts[i] = (x + i * COLUMN_STEP < last_x ? x + i * COLUMN_STEP : last_x) + offset.x;
      columns[i] = LANES == 1 ? locate(starts[i], from->width, from->edges) : starts[i];
    }
    coordinate rows[ROWS];
    UNROLLED (j, ROWS)
      rows[j] = locate((y + j < last_y ? y + j : last_y) + offset.y, from->height, from->edges);
    UNROLLED (j, ROWS) {
      global const real* row = from->volume + slice * from->z_stride + rows[j] * from->y_stride;
      UNROLLED (i, COLUMNS) {
        if (LANES > 1 && x + i * COLUMN_STEP > last_x) continue;
        const lane value =
            (slice | rows[j]) < 0 ? (lane)from->outside : load_extended(from, row, starts[i], columns[i]);
        best[j][i] = larger(best[j][i], value);
      }
    }
  }
}

// `lowest` and `highest` bound the offsets. With `accumulates`, what `to` holds is one more candidate.
kernel REQUIRE_GROUP_SIZE void take_maxima(global const real* restrict from, const ck_layout from_layout,
                                           global real* restrict to, const ck_layout to_layout,
                                           global const int4* restrict offsets, int first, int count,
                                           int4 lowest, int4 highest, int edges, real outside,
                                           int accumulates, uint groups_across, uint groups_down) {
  const uint item = GROUP_SIZE == 1 ? 0 : get_local_id(0);
  const uint band = (uint)get_group_id(0) / groups_across;
  const uint slice = band / groups_down;
  const uint plane = slice / (uint)CK_DEPTH(to);
  const coordinate z = slice - plane * CK_DEPTH(to);
  const coordinate y = (coordinate)(band - slice * groups_down) * GROUP_HEIGHT + item / GROUP_WIDTH * ROWS;
  coordinate left = (coordinate)((uint)get_group_id(0) - band * groups_across) * (REPEATS * BLOCK_WIDTH);
  const Table table = {&CK_AT4(from, plane, 0, 0, 0),
                       CK_WIDTH(from),
                       CK_HEIGHT(from),
                       CK_DEPTH(from),
                       CK_X_STRIDE(from),
                       CK_Y_STRIDE(from),
                       CK_Z_STRIDE(from),
                       edges,
                       outside};
  const bool has_rows_inside = table.x_stride == 1 && z + lowest.z >= 0 && z + highest.z < table.depth &&
                               y + lowest.y >= 0 && y + highest.y + ROWS <= table.height;
  const long stride = CK_X_STRIDE(to);

  ROLLED
  for (int turn = 0; turn < REPEATS && left < CK_WIDTH(to) && y < CK_HEIGHT(to);
       ++turn, left += BLOCK_WIDTH) {
    const coordinate x = left + item % GROUP_WIDTH * LANES;
    global real* corner = &CK_AT4(to, plane, z, y, x);
    const bool is_whole = stride == 1 && y + ROWS <= CK_HEIGHT(to) && left + BLOCK_WIDTH <= CK_WIDTH(to);
    lane best[ROWS][COLUMNS];
    UNROLLED (j, ROWS) {
      UNROLLED (i, COLUMNS) best[j][i] = NAN;
    }
    if (accumulates) {
      UNROLLED (j, ROWS) {
        UNROLLED (i, COLUMNS) {
          best[j][i] = load_slots(corner + j * CK_Y_STRIDE(to) + i * COLUMN_STEP * stride, stride, 0,
                                  y + j < CK_HEIGHT(to) ? CK_WIDTH(to) - x - i * COLUMN_STEP : 0);
        }
      }
    }

    if (has_rows_inside && left + lowest.x >= 0 && left + highest.x + BLOCK_WIDTH <= table.width) {
      take_inside(best, &table, z, y, x, offsets + first, count);
    } else {
      take_anywhere(best, &table, z, y, x, CK_HEIGHT(to) - 1, (CK_WIDTH(to) - 1) / LANES * LANES,
                    offsets + first, count);
    }

    if (is_whole) {
      UNROLLED (j, ROWS) {
        UNROLLED (i, COLUMNS) STORE_LANE(best[j][i], corner + j * CK_Y_STRIDE(to) + i * COLUMN_STEP);
      }
    } else {
      UNROLLED (j, ROWS) {
        UNROLLED (i, COLUMNS) {
          if (LANES > 1 && x + i * COLUMN_STEP >= CK_WIDTH(to)) continue;
          store_slots(best[j][i], corner + j * CK_Y_STRIDE(to) + i * COLUMN_STEP * stride, stride,
                      y + j < CK_HEIGHT(to) ? CK_WIDTH(to) - x - i * COLUMN_STEP : 0);
        }
      }
    }
  }
}
