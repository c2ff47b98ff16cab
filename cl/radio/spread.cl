// Convolves one plane's samples onto the grid, without atomics. The groups that take chunks run first and
// leave partial tiles. Then each tile's owner adds those to its own sums, and writes every cell once.

#include "radio/tile_work.cl"
#include "runtime/sums.cl"

#define TILE_REALS (2 * TILE * TILE)

#if HAS_SIMD

// A CPU adds rows of the kernel to a tile in its cache. Margins take what lies outside.
#define MARGIN (SUPPORT - 1)
#define LEFT (LANES_FOR(2 * MARGIN) * LANES)
#define PITCH (LEFT + 2 * TILE + PAIRED_LANES * LANES)
#define PIECE lane
#define PIECES (TILE_REALS / LANES)

typedef struct {
  lane lanes[(TILE + 2 * MARGIN) * PITCH / LANES];
} Memory;
typedef int Sums;

INLINE int row_of(int piece) { return piece / (2 * TILE / LANES); }
INLINE int column_of(int piece) { return piece % (2 * TILE / LANES) * LANES; }
#define FOR_EACH_PIECE(piece) for (int piece = 0; piece < PIECES; ++piece)
#define SUM(piece) memory.lanes[((MARGIN + row_of(piece)) * PITCH + LEFT + column_of(piece)) / LANES]

INLINE void add_entries(local Memory* memory, Sums* unused, Share share, int plane,
                        global const real4* places, global const real2* amounts) {
  for (int i = 0; i < (TILE + 2 * MARGIN) * PITCH / LANES; ++i) memory->lanes[i] = 0;
  for (uint entry = share.first; entry < share.end; ++entry) {
    const real4 place = places[entry];
    const real2 amount = amounts[entry] * plane_factor(place, plane);
    lane_values pairs;
    UNROLLED (i, LANES) pairs.each[i] = i % 2 ? amount.y : amount.x;
    Footprint across, down;
    evaluate(paired_coefficients, PAIRED_LANES, place.x, &across);
    evaluate(single_coefficients, SINGLE_LANES, place.y, &down);
    local real* corner =
        (local real*)memory->lanes + (MARGIN + corner_y(place.w)) * PITCH + LEFT + 2 * corner_x(place.w);
    UNROLLED (i, PAIRED_LANES) {
      const lane row = across.lanes[i] * pairs.all;
      UNROLLED (y, SUPPORT) {
        local real* cells = corner + y * PITCH + i * LANES;
        STORE_LANE(LOAD_LANE(cells) + row * down.each[y], cells);
      }
    }
  }
}

#else

// On a GPU the tile lies in registers, in blocks of ROWS by 4 cells, and is a product of two matrices. Each
// work-item first writes one sample's kernel, padded with zeros, along both sides of the tile.
#define BLOCKS (TILE * TILE / (4 * ROWS))
#define OWN_BLOCKS (BLOCKS / GROUP_SIZE)
#define PIECE real4
#define PIECES (OWN_BLOCKS * ROWS * 2)

typedef struct {
  struct {
    real4 across[TILE / 4];
    real4 down[TILE / 2];  // Times the value.
    real4 padding;         // Against bank conflicts.
  } sides[GROUP_SIZE];
} Memory;
typedef struct {
  real4 pieces[PIECES];  // Two cells each.
} Sums;

INLINE int block_of(int piece) { return get_local_id(0) + piece / (2 * ROWS) * GROUP_SIZE; }
INLINE int row_of(int piece) { return block_of(piece) / (TILE / 4) * ROWS + piece / 2 % ROWS; }
INLINE int column_of(int piece) { return block_of(piece) % (TILE / 4) * 8 + piece % 2 * 4; }
#define FOR_EACH_PIECE(piece) UNROLLED (piece, PIECES)
#define SUM(piece) sums.pieces[piece]

INLINE void write_sides(local real4* across, local real4* down, real4 place, real2 amount) {
  UNROLLED (i, TILE / 4) across[i] = 0;
  UNROLLED (i, TILE / 2) down[i] = 0;
  Footprint along_x, along_y;
  evaluate(single_coefficients, SINGLE_LANES, place.x, &along_x);
  evaluate(single_coefficients, SINGLE_LANES, place.y, &along_y);
  UNROLLED (i, SUPPORT) {
    const uint x = corner_x(place.w) + i, y = corner_y(place.w) + i;
    if (x < TILE) ((local real*)across)[x] = along_x.each[i];
    if (y < TILE) ((local real2*)down)[y] = amount * along_y.each[i];
  }
}

INLINE void add_entries(local Memory* memory, Sums* sums, Share share, int plane, global const real4* places,
                        global const real2* amounts) {
  const uint item = get_local_id(0);
  FOR_EACH_PIECE(piece) sums->pieces[piece] = 0;
  for (uint first = share.first; first < share.end; first += GROUP_SIZE) {
    const int count = min(share.end - first, (uint)GROUP_SIZE);
    if (item < count) {
      const real4 place = places[first + item];
      write_sides(memory->sides[item].across, memory->sides[item].down, place,
                  amounts[first + item] * plane_factor(place, plane));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 4
    for (int i = 0; i < count; ++i) {
      FOR_EACH_PIECE(piece) {
        const real4 across = memory->sides[i].across[block_of(piece) % (TILE / 4)];
        const real4 rows = memory->sides[i].down[row_of(piece - piece % 4 * (ROWS > 1)) / 2];
        const bool is_odd_row = (ROWS > 1 ? piece / 2 : row_of(piece)) % 2;
        sums->pieces[piece] += (is_odd_row ? rows.zwzw : rows.xyxy) * (piece % 2 ? across.zzww : across.xxyy);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

#endif

#define PIECE_AT(tile, pitch, piece) (*(global PIECE*)((tile) + row_of(piece) * (pitch) + column_of(piece)))

kernel REQUIRE_GROUP_SIZE void spread_tiles(TILE_PARAMETERS) {
  local Memory memory;
  Sums sums;
  const Share share = share_of_group(&job, entries, ranges);
  add_entries(&memory, &sums, share, job.plane, places, amounts);
  if (job.takes_chunks) {
    if (share.first == share.end) return;
    FOR_EACH_PIECE(piece)
    PIECE_AT(partial_tiles + get_group_id(0) * TILE_REALS, 2 * TILE, piece) = SUM(piece);
    return;
  }
  if (share.end < share.tile_end) {
    // Compensated, since redundant baselines give thousands of equal parts whose errors would not cancel.
    PIECE excess[PIECES];
    FOR_EACH_PIECE(piece) excess[piece] = 0;
#pragma unroll 4
    for (ulong chunk = share.end / CHUNK; chunk * CHUNK < share.tile_end; ++chunk) {
      FOR_EACH_PIECE(piece) {
        const PIECE part = PIECE_AT(partial_tiles + chunk * TILE_REALS, 2 * TILE, piece);
        ADD_COMPENSATED(PIECE, SUM(piece), excess[piece], part);
      }
    }
  }
  global real* tile = grid + 2 * ((long)share.y * job.pitch + share.x);
  FOR_EACH_PIECE(piece) PIECE_AT(tile, 2 * job.pitch, piece) = SUM(piece);
}
