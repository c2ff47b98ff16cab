// Turns a spectrogram's rows into columns, where a work-group holds too few frames to store them so itself.

#define FOR_EACH_IN_TILE(i)                                                      \
  UNROLL_IF_FEW                                                                  \
  for (int turn = 0, i = get_local_id(0); turn < TURNS; ++turn, i += GROUP_SIZE) \
    if (TILE_BINS * TILE_FRAMES % GROUP_SIZE == 0 || i < TILE_BINS * TILE_FRAMES)
#define TURNS ((TILE_BINS * TILE_FRAMES + GROUP_SIZE - 1) / GROUP_SIZE)
#if TURNS <= 16
#define UNROLL_IF_FEW UNROLL_FULLY
#else
#define UNROLL_IF_FEW ROLLED
#endif

// Neighbouring work-groups take neighbouring bins, and so share what they read.
kernel REQUIRE_GROUP_SIZE void transpose_levels(CK_VIEW(const REAL, rows), CK_VIEW(REAL, columns)) {
  local REAL tile[TILE_FRAMES][TILE_BINS + 1];
  const uint tiles_across = (CK_WIDTH(rows) + TILE_BINS - 1) / TILE_BINS;
  const long first_bin = (uint)get_group_id(0) % tiles_across * TILE_BINS;
  const long first_frame = (long)((uint)get_group_id(0) / tiles_across) * TILE_FRAMES;
  const int bins = min(CK_WIDTH(rows) - first_bin, (long)TILE_BINS);
  const int frames = min(CK_HEIGHT(rows) - first_frame, (long)TILE_FRAMES);
  global const REAL* from = &CK_AT3(rows, get_group_id(1), first_frame, first_bin);
  global REAL* to = &CK_AT3(columns, get_group_id(1), first_bin, first_frame);

  FOR_EACH_IN_TILE(i) {
    const int frame = (uint)i / TILE_BINS, bin = (uint)i % TILE_BINS;
    tile[frame][bin] = frame < frames && bin < bins ? from[frame * CK_Y_STRIDE(rows) + bin] : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_IN_TILE(i) {
    const int bin = (uint)i / TILE_FRAMES, frame = (uint)i % TILE_FRAMES;
    if (frame < frames && bin < bins)
      to[bin * CK_Y_STRIDE(columns) + frame * CK_X_STRIDE(columns)] = tile[frame][bin];
  }
}
