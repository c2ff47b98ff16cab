// Multiplies a cube's half spectrum by the window that IS_SHARP or IS_GAUSSIAN names, else a ball's, as the
// inverse transform's pass along axis 0 reads it.

#include "cosmo/shells.cl"
#include "fft/hooks.cl"
#include "ops/box/window.cl"

#if IS_SHARP
#include "ops/box/sharp_k_window.cl"
#elif IS_GAUSSIAN
#include "ops/box/gaussian_window.cl"
#else
#include "ops/box/tophat_window.cl"
#endif

INLINE void source_hook(const fft_pass* pass, const cursor* lines, int line, clane* values, int count,
                        int first, int step) {
  const int side = pass->job->source.extent;
  const uint pitch = pass->hook->integers[0];
  lane_values in_plane, start;
  UNROLLED (i, LANES) {
    const uint place = lines[i].address - lines[i].origin * side * pitch;
    const int row = signed_bin(place / pitch, side), column = place % pitch;
    in_plane.each[i] = row * row + column * column;
    start.each[i] = lines[i].origin + first * SOURCE_STEP;
  }
  UNROLLED (i, count) {
    const lane bin = start.all + i * step * SOURCE_STEP;
    const lane plane = 2 * bin < side ? bin : bin - side;
    values[i] = scaled(values[i], window((in_plane.all + plane * plane) * pass->hook->reals[0]));
  }
}
