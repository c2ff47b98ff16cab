#pragma once

#include "clkit/runtime/queue.hpp"

namespace clkit {

/// What a dirty image holds at spatial frequencies that a PSF lacks. No sky, and no noise in the
/// visibilities, puts anything there, and CLEAN cannot remove it.
struct ForeignSignal {
  double share = 0;  ///< Of the power in the image's middle.
  double rms = 0;    ///< In the image's unit.

  /// Whether it shows that the PSF is another image's. `peak` is the image's largest magnitude.
  [[nodiscard]] bool rules_out_psf(double peak) const { return share > 3e-4 && rms > 1e-4 * peak; }
};

/// The most that foreign_signal() allocates, host and device together.
constexpr Index foreign_signal_bytes = Index{768} << 10;

/// Compares the middles of two planes, up to 128 pixels a side, where the w term has no effect. White noise
/// does not count. Finds nothing if a side is below 32 pixels, or a pixel there is not finite. Waits.
template <class T>
ForeignSignal foreign_signal(Queue& queue, const View<const T>& dirty, const View<const T>& psf);

}  // namespace clkit
