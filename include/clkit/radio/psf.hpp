#pragma once

#include <span>

#include "clkit/ops/beam.hpp"
#include "clkit/runtime/array.hpp"

// What is measured on a PSF. It is (y, x) or (polarisation, y, x), and each plane counts relative to its
// value at (height / 2, width / 2). Host values are row-major. T is float or double.
namespace clkit {

struct PatchOptions {
  double cutoff = 0.01;  ///< The patch holds all pixels of this magnitude or more,
  double limit = 0.5;    ///< as far as it stays within this fraction of the PSF's shorter side.
};

/// The height and width of the part of a PSF that is worth subtracting between major cycles.
template <class T>
Shape patch_shape(std::span<const T> psf, const Shape& shape, const PatchOptions& options = {});

/// The middle of `psf`, of that height and width.
template <class T>
View<T> psf_patch(const View<T>& psf, const Shape& patch) {
  const auto middle = [](const View<T>& view, int axis, Index count) {
    return view.sliced(axis, view.extent(axis) / 2 - count / 2, count);
  };
  return middle(middle(psf, -2, patch.at(0)), -1, patch.at(1));
}

/// The Gaussian of height 1 that best fits the main lobe of plane 0: its pixels above 0.01 that are connected
/// to the centre. Throws if they are too few, or no Gaussian fits.
template <class T>
Covariance fit_beam(std::span<const T> psf, const Shape& shape);

/// The inverse of Beam::in_pixels(). The angle is from -90 to 90 degrees, and 0 for a round beam.
Beam beam_on_sky(const Covariance& in_pixels, const PixelMatrix& pixels);

}  // namespace clkit
