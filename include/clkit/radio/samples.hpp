#pragma once

#include <complex>

#include "clkit/runtime/array.hpp"

namespace clkit {

/// Images are [polarisation, y, x]. Pixel (y, x) lies at l = (x - width / 2) * pixel_l towards the east and
/// m = (y - height / 2) * pixel_m towards the north, in integer division.
struct SkyGrid {
  Index height = 0;
  Index width = 0;
  double pixel_l = 0;  ///< Radians.
  double pixel_m = 0;
  int polarisations = 1;  ///< 1 to 4.

  [[nodiscard]] Shape shape() const { return {polarisations, height, width}; }
};

/// Rows of (u, v, w) in wavelengths. They are double on every device: kernels read them as integers.
using Baselines = View<const double>;

/// A block of an interferometer's samples. One is skipped in a polarisation where its weight is 0, or where
/// its coordinates, value or weight are not finite. A negative weight is an error, so set those of flagged
/// samples to 0.
template <class T>
struct Visibilities {
  Baselines uvw;                            ///< [sample, 3]
  View<const std::complex<T>> values = {};  ///< [sample, polarisation]. Default: 1, which gives the PSF.
  View<const T> weights = {};               ///< [sample, polarisation]. Default: 1.
};

}  // namespace clkit
