// What spreading and gathering share: the kernel's polynomials, and each work-group's entries.
//
// A work-group owns one tile of one plane. A crowded tile keeps only its first entries; the others go to
// groups that each take one CHUNK of the sorted list.
#pragma once

#include "radio/place.cl"

#define LANES_FOR(reals) (((reals) + LANES - 1) / LANES)
#define SINGLE_LANES LANES_FOR(SUPPORT)
#define PAIRED_LANES LANES_FOR(2 * SUPPORT)

// One polynomial a cell, highest power first, padded to whole lanes. The second table holds each twice, for
// the two parts of a complex value.
constant real single_coefficients[] = {SINGLE_COEFFICIENTS};
constant real paired_coefficients[] = {PAIRED_COEFFICIENTS};

typedef union {
  lane lanes[PAIRED_LANES];
  real each[PAIRED_LANES * LANES];
} Footprint;

INLINE void evaluate(constant real* coefficients, int lanes, real offset, Footprint* footprint) {
  UNROLLED (i, PAIRED_LANES) {
    if (i >= lanes) continue;
    lane sum = LOAD_LANE(coefficients + i * LANES);
    UNROLLED (term, DEGREE) sum = sum * offset + LOAD_LANE(coefficients + ((term + 1) * lanes + i) * LANES);
    footprint->lanes[i] = sum;
  }
}

// The kernel's value on this plane, without the alternating sign.
INLINE real plane_factor(real4 place, int plane) {
  if (!HAS_PLANES) return 1;
  const int cell = planes_past_corner(place.w, plane);
  real sum = single_coefficients[cell];
  UNROLLED (term, DEGREE) sum = sum * place.z + single_coefficients[(term + 1) * SINGLE_LANES * LANES + cell];
  return cell % 2 ? -sum : sum;
}

// lib/radio/tiled_samples.cpp mirrors this.
typedef struct {
  int plane;
  int first_x, first_y;  // Of the tiles that groups own.
  int width, height;
  int pitch;
  int planes;
  int takes_chunks;
} TileJob;

typedef struct {
  int x, y;         // The tile's first cell.
  uint first, end;  // This group's entries.
  uint tile_end;
} Share;

INLINE uint first_chunk(uint first_entry) { return (first_entry + CHUNK + CHUNK / 2) / CHUNK; }

INLINE Share share_of_group(const TileJob* job, global const uint2* entries, global const uint2* ranges) {
  const uint columns = job->width / TILE, chunk = get_group_id(0);
  uint x = job->first_x + get_group_id(0), y = job->first_y + get_group_id(1);
  Share share = {0, 0, 0, 0, 0};
  if (job->takes_chunks) {
    const uint key = entries[chunk * CHUNK].x;
    if ((uint)job->plane - key % job->planes >= (HAS_PLANES ? SUPPORT : 1)) return share;
    x = key / job->planes % columns;
    y = key / job->planes / columns;
  }
  const uint2 range = ranges[y * columns + x];
  share.x = x * TILE;
  share.y = y * TILE;
  share.tile_end = range.y;
  if (!job->takes_chunks) {
    share.first = range.x;
    share.end = min(range.y, first_chunk(range.x) * CHUNK);
  } else if (chunk >= first_chunk(range.x)) {
    share.first = chunk * CHUNK;
    share.end = min(range.y, share.first + CHUNK);
  }
  return share;
}

#define TILE_PARAMETERS                                                                                \
  const TileJob job, global const uint2 *restrict entries, global const uint2 *restrict ranges,        \
      global const real4 *restrict places, global real2 *restrict amounts, global real *restrict grid, \
      global real *restrict partial_tiles
