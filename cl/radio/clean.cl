// Högbom CLEAN, a batch of components in three launches:
//   propose   One group runs CLEAN on the brightest pixels alone, the candidates.
//   verify    Tiles replay the batch, and cut it before the first step that is not the whole image's.
//   subtract  Tiles take what is left of the batch, record their peaks, and nominate the next candidates.
// Each component is verified in place, metric and amounts. So what happens among the candidates changes the
// speed, never the result.
#include "radio/clean_tile.cl"

#define MY_CANDIDATES (CANDIDATES / GROUP_SIZE)
#if GROUP_SIZE >= 64
#define FOR_EACH_SLOT(i, count) UNROLLED (i, MY_CANDIDATES)
#else
#define FOR_EACH_SLOT(i, count) for (int i = 0; i * GROUP_SIZE < (count); ++i)
#endif

// Steers toward a list that is a little over half full.
INLINE real next_depth(real depth, uint nominated) {
  const float change = clamp(sqrt(0.6f * CANDIDATES / (nominated + 1.f)), 0.25f, 2.f);
  return clamp((float)depth * change, 1e-6f, 0.75f);
}

kernel REQUIRE_GROUP_SIZE void propose(global Progress* progress, global Component* batch,
                                       global const uint* nominees, global const Peak* tiles, int tile_count,
                                       CK_VIEW(const real, residual), CK_VIEW(const real, psf), real gain,
                                       real threshold, real divergence, long most_components,
                                       int longest_batch) {
  local Peak shares[PEAK_SHARES];
  local real amounts[PLANES];
  Progress now = *progress;
  const real level = nomination_level(progress, batch);
  if (now.accepted > 0) {
    global const Component* last = batch + now.accepted - 1;
    if (last->lowest < now.lowest) {
      now.lowest = last->lowest;
      now.taken_at_lowest = now.taken + last->lowest_step;
    }
    now.taken += now.accepted;
    now.batches += 1;
    now.depth = next_depth(now.depth, now.nominated);
  }

  Peak peak = no_peak();
  FOR_EACH_SHARE (tile, tile_count) peak = better(tiles[tile], peak);
  peak = group_peak(shares, peak);
  now.peak = peak.metric;
  now.peak_place = peak.place;

  const int count = min(now.nominated + 1, (uint)CANDIDATES);
  uint places[MY_CANDIDATES];
  real values[MY_CANDIDATES][PLANES];
  FOR_EACH_SLOT (i, count) {
    const int number = i * GROUP_SIZE + get_local_id(0);
    const uint nominee = number > 0 && number < count ? nominees[number - 1] : NOWHERE;
    places[i] = number == 0 ? peak.place : nominee == peak.place ? NOWHERE : nominee;
    UNROLLED (plane, PLANES)
      values[i][plane] =
          places[i] == NOWHERE ? NAN : CK_AT3(residual, plane, row_of(places[i]), column_of(places[i]));
  }

  // Steps beyond the cut are wasted, so a batch is not much longer than the last.
  const int steps = min(most_components - now.taken, (long)min(2 * now.accepted + 4, longest_batch));
  real lowest = INFINITY;
  int lowest_step = 0;
  int step = 0;
  bool goes_on;
  do {
    goes_on = step < steps && peak.metric > 0 && peak.metric >= threshold &&
              (step == 0 || peak.metric >= level) && peak.metric < divergence * fmin(lowest, now.lowest);
    lowest_step = peak.metric < lowest ? step : lowest_step;
    lowest = fmin(lowest, peak.metric);
    real weights[MY_CANDIDATES][PLANES];
    FOR_EACH_SLOT (i, count) {
      const uint y = PSF_ROW(psf, row_of(places[i]), peak.place);
      const uint x = PSF_COLUMN(psf, column_of(places[i]), peak.place);
      // Beyond the margin, its first zero stands in.
      const long at = y < (uint)CK_HEIGHT(psf) && x < (uint)CK_WIDTH(psf) ? y * CK_Y_STRIDE(psf) + x : 0;
      UNROLLED (plane, PLANES) weights[i][plane] = (&CK_AT3(psf, plane, 0, 0))[at];
    }
    FOR_EACH_SLOT (i, count) {
      if (places[i] == peak.place && goes_on)
        UNROLLED (plane, PLANES) amounts[plane] = amount_of(values[i][plane], gain);
    }
    MEET();
    if (goes_on && get_local_id(0) == 0) {
      UNROLLED (plane, PLANES) batch[step].amount[plane] = amounts[plane];
      batch[step].metric = peak.metric;
      batch[step].lowest = lowest;
      batch[step].lowest_step = lowest_step;
      batch[step].place = peak.place;
    }
    peak = no_peak();
    if (goes_on) {
      FOR_EACH_SLOT (i, count) {
        UNROLLED (plane, PLANES) values[i][plane] -= amounts[plane] * weights[i][plane];
        const Peak candidate = {METRIC(values[i]), places[i]};
        peak = better(candidate, peak);
      }
      ++step;
    }
    peak = group_peak(shares, peak);
  } while (goes_on);

  now.trusted = now.proposed > 0 && now.accepted == 0;
  now.proposed = now.accepted = step;
  now.nominated = 0;
  if (get_local_id(0) == 0) *progress = now;
}

// A batch of one component, at a given place.
kernel void propose_place(global Progress* progress, global Component* batch, CK_VIEW(const real, residual),
                          real gain, uint place) {
  UNROLLED (plane, PLANES)
    batch->amount[plane] = amount_of(CK_AT3(residual, plane, row_of(place), column_of(place)), gain);
  batch->metric = INFINITY;
  batch->place = place;
  progress->accepted = 1;
  progress->depth = 0;
}

// The most that a component can add to the amplitude of a pixel of this tile.
INLINE real largest_change(global const Peak* psf_tiles, const ck_layout psf_layout,
                           global const Component* component) {
  const int across = ((int)CK_WIDTH(psf) + TILE_WIDTH - 1) / TILE_WIDTH;
  const int top = PSF_ROW(psf, tile_top(), component->place),
            left = PSF_COLUMN(psf, tile_left(), component->place);
  real weight = 0;
  UNROLLED (corner, 4) {
    const int y = top + corner / 2 * (TILE_HEIGHT - 1), x = left + corner % 2 * (TILE_WIDTH - 1);
    weight = fmax(weight, psf_tiles[y / TILE_HEIGHT * across + x / TILE_WIDTH].metric);
  }
  return AMPLITUDE(METRIC(component->amount)) * AMPLITUDE(weight);
}

// Whether this item holds the component's pixel, and would have made another component of it.
INLINE bool disputes(const Pixels* pixels, global const Component* component, real gain) {
  const uint down = row_of(component->place) - my_y(0), along = column_of(component->place) - my_x(0);
  if (down >= ROWS || along >= ACROSS * LANES) return false;
  real values[PLANES];
  bool differs = false;
  UNROLLED (plane, PLANES) {
    lane_values held = {(lane)0};
    FOR_EACH_HELD (row, column)
      held.all = row == down && column == along / LANES ? pixels->at[row][column][plane] : held.all;
    values[plane] = held.each[along % LANES];
    differs |= amount_of(values[plane], gain) != component->amount[plane];
  }
  return differs || METRIC(values) != component->metric;
}

// Changes are added up as whole numbers, this many to the batch's lowest amplitude. Each is rounded up by far
// more than the subtraction can round.
#define COUNTS 65536

kernel REQUIRE_GROUP_SIZE void verify(global Progress* progress, global const Component* batch,
                                      global const Peak* tiles, global const Peak* psf_tiles,
                                      CK_VIEW(const real, residual), CK_VIEW(const real, psf), int border,
                                      real gain) {
  local uint steps[STEP_WORDS];
  local uint change;
  const int last = progress->proposed - 1;
  const int trusted = progress->trusted;
  const real tile_peak = tiles[tile_number()].metric;
  const real scale = last >= 0 ? COUNTS / AMPLITUDE(batch[last].lowest) : 0;
  FOR_EACH_SHARE (word, STEP_WORDS) steps[word] = 0;
  if (get_local_id(0) == 0) change = 0;
  MEET();
  FOR_EACH_SHARE (step, last + 1) {
    if (!reaches_tile(psf_layout, batch[step].place)) continue;
    add_step(steps, step);
    const real counts = largest_change(psf_tiles, psf_layout, batch + step) * scale;
    add_to(&change, is_in_tile(batch[step].place) ? COUNTS : (uint)fmin(counts, (real)COUNTS) + 2);
  }
  MEET();
  // Most tiles cannot rise to any of the batch's peaks.
  if (last < trusted || AMPLITUDE(fmax(tile_peak, (real)0)) * scale + change + 1 < COUNTS) return;

  Pixels pixels;
  load_pixels(&pixels, residual, residual_layout);
  blank_outside(&pixels, residual_layout, border);
  int cut = LONGEST_BATCH;
  for (int first = 0; first <= last;) {
    // From `first` to `end` the tile stays as it is.
    const int end = min(next_step(steps, first), last);
    const Peak mine = my_peak(&pixels);
    if (mine.metric >= batch[end].lowest) {
      for (int step = max(first, trusted); step <= end; ++step) {
        const Peak proposed = {batch[step].metric, batch[step].place};
        cut = min(cut, beats(mine, proposed) ? step : LONGEST_BATCH);
      }
    }
    if (end >= trusted && disputes(&pixels, batch + end, gain)) cut = min(cut, end);
    if (end < last) subtract(&pixels, psf, psf_layout, batch + end);
    first = GROUP_SIZE == 1 && cut <= last ? LONGEST_BATCH : end + 1;
  }
  if (cut <= last) atomic_min(&progress->accepted, cut);
}

INLINE void nominate(const Pixels* pixels, real level, global uint* count, global uint* nominees) {
  // Counting on shows how far the list overflows, up to a point.
  bool counts = true;
  FOR_EACH_HELD (row, column) {
    const lane_values metrics = {METRIC(pixels->at[row][column])};
    if (!counts || !ANY_LANE(metrics.all >= level)) continue;
    for (int slot = 0; slot < LANES; ++slot) {
      if (!(metrics.each[slot] >= level)) continue;
      const uint number = atomic_inc(count);
      if (number < CANDIDATES) nominees[number] = place_of(my_y(row), my_x(column) + slot);
      counts = number < 16 * CANDIDATES;
    }
  }
}

// With `is_new`, or after a batch that was rejected whole, all tiles look for their peaks, reached or not.
kernel REQUIRE_GROUP_SIZE void subtract_batch(global Progress* progress, global const Component* batch,
                                              global uint* nominees, global Peak* tiles,
                                              CK_VIEW(real, residual), CK_VIEW(real, model),
                                              CK_VIEW(const real, psf), int border, int is_new) {
  local Peak shares[PEAK_SHARES];
  local uint steps[STEP_WORDS];
  const int accepted = progress->accepted;
  is_new |= progress->proposed > 0 && accepted == 0;
  const real level = nomination_level(progress, batch);
  const bool is_wanted = is_new || tiles[tile_number()].metric >= level;
  FOR_EACH_SHARE (word, STEP_WORDS) steps[word] = 0;
  MEET();
  FOR_EACH_SHARE (step, accepted) {
    if (reaches_tile(psf_layout, batch[step].place)) add_step(steps, step);
  }
  MEET();

  const int first = next_step(steps, 0);
  const bool is_reached = first < LONGEST_BATCH;
  Peak peak = no_peak();
  Pixels pixels, searched;
#if LANES == 1  // NVIDIA's compiler mishandles undefined values.
  FOR_EACH_HELD (row, column)
    UNROLLED (plane, PLANES) pixels.at[row][column][plane] = searched.at[row][column][plane] = 0;
#endif
  if (is_reached || is_wanted) {
    load_pixels(&pixels, residual, residual_layout);
    for (int step = first; step < LONGEST_BATCH; step = next_step(steps, step + 1))
      subtract(&pixels, psf, psf_layout, batch + step);
    searched = pixels;
    blank_outside(&searched, residual_layout, border);
    peak = my_peak(&searched);
  }
  const bool nominates = peak.metric >= level;
  peak = group_peak(shares, peak);

  // Items go their own ways only after the last barrier.
  if ((is_reached || is_new) && get_local_id(0) == 0) tiles[tile_number()] = peak;
  if (is_reached) store_pixels(&pixels, residual, residual_layout);
  if (nominates) nominate(&searched, level, &progress->nominated, nominees);
  FOR_EACH_SHARE (plane, PLANES) {
    for (int step = first; step < LONGEST_BATCH; step = next_step(steps, step + 1)) {
      const uint place = batch[step].place;
      if (is_in_tile(place))
        CK_AT3(model, plane, row_of(place), column_of(place)) += batch[step].amount[plane];
    }
  }
}
