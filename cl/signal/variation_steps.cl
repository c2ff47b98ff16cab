// LEVELS steps of Chambolle's iteration in one pass over memory. With the dual field q in units of the
// weight,
//   u = f - weight * div q,   g = scale * gradient of u,   q <- (q - g) / (1 + |g|).
// A work-group marches along z with a tile of TILE_HEIGHT x TILE_WIDTH cells, a lane each. Every level holds
// back one slice, and hands its new q to the next. Errors creep in from the tile's rim by a sample a level,
// so tiles overlap. An image has its rows along z, and a height of 1.
#include "ops/differences.cl"
#include "runtime/slots.cl"
#include "runtime/sums.cl"

#define TILE_CELLS (TILE_HEIGHT * TILE_WIDTH)
#define CELLS (TILE_CELLS / GROUP_SIZE)
#define HAS_Y (COMPONENTS == 3)
#define Z 0
#define Y 1
#define X (COMPONENTS - 1)
#define HALO_WIDTH ((LEVELS + LANES - 1) / LANES)
#define HALO_HEIGHT (HAS_Y ? LEVELS : 0)

#if GROUP_SIZE == 1
#define FOR_EACH_HELD(i) \
  ROLLED                 \
  for (int i = 0; i < used_cells; ++i)
#define MEET()
#else
#define FOR_EACH_HELD(i) \
  ROLLED                 \
  for (int i = 0; i < CELLS; ++i)
#define MEET() barrier(CLK_LOCAL_MEM_FENCE)
#endif
// A level may write its neighbours' values while others still read those of the level before.
#define EXCHANGES (GROUP_SIZE == 1 ? 1 : LEVELS)

typedef struct {
  lane q[COMPONENTS];
  lane f;
} Sample;

// What a work-item keeps for each of its cells.
typedef struct {
  Sample arriving;
  Sample held[LEVELS];
  lane held_u[LEVELS];
  lane energy[LEVELS];
  lane_mask has_next_x;
  long place;  // In a slice of the planes' arrays.
  int row;     // In the tile.
  int column;
  bool is_inside;
  bool is_own;
} Cell;

// The values that cells need of their neighbours. The spare column stays 0.
typedef struct {
  real last_q[TILE_HEIGHT][TILE_WIDTH + 1];
  real first_u[TILE_HEIGHT][TILE_WIDTH + 1];
#if HAS_Y
  lane q[TILE_HEIGHT][TILE_WIDTH];
  lane u[TILE_HEIGHT][TILE_WIDTH];
#endif
} Exchange;

INLINE lane shifted_up(lane value, real first) {
  const lane_values from = {value};
  lane_values to;
  UNROLLED (slot, LANES) to.each[slot] = slot == 0 ? first : from.each[slot - (slot > 0)];
  return to.all;
}

INLINE lane shifted_down(lane value, real last) {
  const lane_values from = {value};
  lane_values to;
  UNROLLED (slot, LANES) to.each[slot] = slot == LANES - 1 ? last : from.each[slot + (slot < LANES - 1)];
  return to.all;
}

INLINE real slot_of(lane value, int slot) {
  const lane_values values = {value};
  return values.each[slot];
}

INLINE lane_mask everywhere(bool condition) { return (lane)(condition ? 1 : 0) > 0; }

// The field starts as 0, so the first pass does not read it.
INLINE Sample load_sample(global const lane* data, global const lane* field, long z, long slice_lanes,
                          long place, bool is_inside, int pass) {
  Sample sample;
  sample.f = is_inside ? data[z * slice_lanes + place] : (lane)0;
  UNROLLED (c, COMPONENTS)
    sample.q[c] = is_inside && pass > 0 ? field[(z * COMPONENTS + c) * slice_lanes + place] : (lane)0;
  return sample;
}

INLINE void publish(local Exchange* exchange, const Cell* cell, int level) {
  exchange->last_q[cell->row][cell->column + 1] = slot_of(cell->arriving.q[X], LANES - 1);
  exchange->first_u[cell->row][cell->column] = slot_of(cell->held_u[level], 0);
#if HAS_Y
  exchange->q[cell->row][cell->column] = cell->arriving.q[Y];
  exchange->u[cell->row][cell->column] = cell->held_u[level];
#endif
}

// What all cells share in one level's work on one slice.
typedef struct {
  real weight;
  real scale;
  real inverse_tau;
  bool held_has_next;
  bool sums_arriving;
  bool sums_held;
} Turn;

// Makes u of the arriving slice, and with it the new q of the held slice. Those two then change places.
// The plane has `rows` from the tile's top on.
INLINE void advance(local const Exchange* exchange, Cell* cell, int level, Turn turn, long rows) {
  const Sample arriving = cell->arriving;
  const Sample held = cell->held[level];
  const lane held_u = cell->held_u[level];
  lane previous[COMPONENTS];
  lane slope[COMPONENTS];
  previous[Z] = held.q[Z];
  previous[X] = shifted_up(arriving.q[X], exchange->last_q[cell->row][cell->column]);
  const lane next_x = shifted_down(held_u, exchange->first_u[cell->row][cell->column + 1]);
  slope[X] = forward_difference(held_u, next_x, cell->has_next_x);
#if HAS_Y
  const bool has_next_y = cell->row + 1 < TILE_HEIGHT && cell->row + 1 < rows;
  previous[Y] = cell->row > 0 ? exchange->q[cell->row - 1][cell->column] : (lane)0;
  const lane next_y = exchange->u[cell->row + has_next_y][cell->column];  // Else the cell's own.
  slope[Y] = forward_difference(held_u, next_y, everywhere(true));
#endif
  const lane divergence = sum_backward_differences(arriving.q, previous);
  const lane u = arriving.f - turn.weight * divergence;
  slope[Z] = forward_difference(held_u, u, everywhere(turn.held_has_next));

  lane square = 0;
  UNROLLED (c, COMPONENTS) {
    slope[c] *= turn.scale;
    square += slope[c] * slope[c];
  }
  const lane length = sqrt(square);
  const lane shrink = 1 / (1 + length);
  UNROLLED (c, COMPONENTS) cell->arriving.q[c] = (held.q[c] - slope[c]) * shrink;
  cell->arriving.f = held.f;
  cell->held[level] = arriving;
  cell->held_u[level] = u;
  // In units of the weight's square.
  if (turn.sums_arriving) cell->energy[level] += divergence * divergence;
  if (turn.sums_held) cell->energy[level] += turn.inverse_tau * length;
}

// Tiles at the plane's edge need no halo there.
INLINE bool is_in_core(int index, int extent, int halo, uint tile, uint tiles) {
  return (index >= halo || tile == 0) && (index < extent - halo || tile == tiles - 1);
}

// Without `output`, this is pass number `pass` for the planes whose `stops` lie beyond its start, and it
// leaves each tile's energies within the box from `low` to `high` in `sums`, if that is given. With `output`,
// it goes on from the last whole pass of each plane to its stop, and stores u.
kernel REQUIRE_GROUP_SIZE void variation_steps(global const lane* data, global lane* even, global lane* odd,
                                               CK_VIEW(real, output), global const int* stops,
                                               global real* sums, long first_plane, int pass, real weight,
                                               real scale, real inverse_tau, long pitch, uint4 tiles,
                                               int slices, long4 low, long4 high) {
  local Exchange exchanges[EXCHANGES];
  const int item = GROUP_SIZE == 1 ? 0 : get_local_id(0);
  const uint group = get_group_id(0);
  const uint tile_x = group % tiles.x;
  const uint tile_y = group / tiles.x % tiles.y;
  const uint tile_z = group / tiles.x / tiles.y % tiles.z;
  const uint slab_plane = group / tiles.x / tiles.y / tiles.z;
  const long plane = first_plane + slab_plane;
  const int depth = CK_DEPTH(output);
  const long slice_lanes = CK_HEIGHT(output) * pitch;

  const int stop = stops[plane];
  if (output) pass = stop / LEVELS;
  const int steps = output ? stop % LEVELS : LEVELS;
  global const lane* from = (pass % 2 == 0 ? even : odd) + plane * depth * slice_lanes * COMPONENTS;
  global lane* to = (pass % 2 == 0 ? odd : even) + plane * depth * slice_lanes * COMPONENTS;
  data += plane * depth * slice_lanes;

  const long left = (long)tile_x * (TILE_WIDTH - 2 * HALO_WIDTH);
  const int top = tile_y * (TILE_HEIGHT - 2 * HALO_HEIGHT);
  // One item alone skips the cells beyond the plane.
  const int width = GROUP_SIZE == 1 && pitch - left < TILE_WIDTH ? pitch - left : TILE_WIDTH;
  const int used_cells =
      width * (CK_HEIGHT(output) - top < TILE_HEIGHT ? CK_HEIGHT(output) - top : TILE_HEIGHT);
  const int first_z = tile_z * slices;
  const int end_z = first_z + slices < depth ? first_z + slices : depth;
  const int start_z = first_z > LEVELS ? first_z - LEVELS : 0;
  const int last_z = output || stop > pass * LEVELS ? end_z + LEVELS - 1 : -1;
  const int first_summed = !sums ? depth : first_z > low.z ? first_z : low.z;
  const int end_summed = end_z < high.z ? end_z : high.z;

  for (int n = item; n < EXCHANGES * TILE_HEIGHT; n += GROUP_SIZE) {
    exchanges[n / TILE_HEIGHT].last_q[n % TILE_HEIGHT][0] = 0;
    exchanges[n / TILE_HEIGHT].first_u[n % TILE_HEIGHT][width] = 0;
  }
  Cell cells[CELLS];
  Sample ahead[CELLS];
  FOR_EACH_HELD (i) {
    Cell* cell = &cells[i];
    const uint number = item + i * GROUP_SIZE;
    cell->row = HAS_Y ? number / width : 0;
    cell->column = number - cell->row * width;
    cell->place = (top + cell->row) * pitch + left + cell->column;
    cell->is_inside = top + cell->row < CK_HEIGHT(output) && left + cell->column < pitch;
    cell->is_own = cell->is_inside && is_in_core(cell->column, TILE_WIDTH, HALO_WIDTH, tile_x, tiles.x) &&
                   is_in_core(cell->row, TILE_HEIGHT, HALO_HEIGHT, tile_y, tiles.y);
    cell->has_next_x = slots_below(CK_WIDTH(output) - 1 - (left + cell->column) * LANES);
    UNROLLED (level, LEVELS) {
      UNROLLED (c, COMPONENTS) cell->held[level].q[c] = 0;
      cell->held[level].f = cell->held_u[level] = cell->energy[level] = 0;
    }
    ahead[i] =
        load_sample(data, from, start_z, slice_lanes, cell->place, cell->is_inside && last_z >= 0, pass);
  }

  ROLLED
  for (int z = start_z; z <= last_z; ++z) {
    FOR_EACH_HELD (i) {
      cells[i].arriving = ahead[i];
      ahead[i] = load_sample(data, from, z + 1, slice_lanes, cells[i].place,
                             cells[i].is_inside && z + 1 < depth && z < last_z, pass);
    }
    UNROLLED (level, LEVELS) {
      local Exchange* exchange = &exchanges[level % EXCHANGES];
      FOR_EACH_HELD (i) publish(exchange, &cells[i], level);
      MEET();
      const int arriving_z = z - level;
      const Turn turn = {weight,
                         level < steps ? scale : 0,  // With 0, q passes unchanged.
                         inverse_tau,
                         arriving_z > 0 && arriving_z < depth,
                         arriving_z >= first_summed && end_summed > arriving_z,
                         arriving_z > first_summed && arriving_z <= end_summed};
      FOR_EACH_HELD (i) advance(exchange, &cells[i], level, turn, CK_HEIGHT(output) - top);
    }
    const int done_z = z - LEVELS;
    FOR_EACH_HELD (i) {
      const Cell* cell = &cells[i];
      if (!cell->is_own) continue;
      if (output) {
        const long x = (left + cell->column) * LANES;
        if (done_z + 1 >= first_z && done_z + 1 < end_z) {
          store_slots(cell->held_u[LEVELS - 1], &CK_AT4(output, slab_plane, done_z + 1, top + cell->row, x),
                      CK_X_STRIDE(output), CK_WIDTH(output) - x);
        }
      } else if (done_z >= first_z) {
        UNROLLED (c, COMPONENTS)
          to[((long)done_z * COMPONENTS + c) * slice_lanes + cell->place] = cell->arriving.q[c];
      }
    }
  }

  local real shares[LEVELS][GROUP_SIZE];
  UNROLLED (level, LEVELS) {
    lane sum = 0;
    FOR_EACH_HELD (i) {
      const Cell* cell = &cells[i];
      const long x = (left + cell->column) * LANES;
      if (cell->is_own && top + cell->row >= low.y && top + cell->row < high.y)
        sum += slots_below(high.x - x) && !slots_below(low.x - x) ? cell->energy[level] : 0;
    }
    shares[level][item] = sum_of_slots(sum);
  }
  MEET();
  for (int level = item; level < LEVELS && sums; level += GROUP_SIZE) {
    real sum = 0;
    for (int n = 0; n < GROUP_SIZE; ++n) sum += shares[level][n];
    sums[(long)group * LEVELS + level] = sum;
  }
}
