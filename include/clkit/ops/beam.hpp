#pragma once

#include <array>
#include <optional>
#include <span>

namespace clkit {

/// Takes a pixel offset (column, row) to (east, north) on the sky: {{east_x, east_y}, {north_x, north_y}}.
using PixelMatrix = std::array<std::array<double, 2>, 2>;

/// Square pixels of size 1 with east to the left and north up, for beams measured in pixels.
inline constexpr PixelMatrix unit_pixels{{{-1, 0}, {0, 1}}};

/// A Gaussian's covariance in pixels squared; x runs along a row.
struct Covariance {
  double xx = 0;
  double xy = 0;
  double yy = 0;
};

/// An elliptical Gaussian on the sky. Its widths are FWHM, in the unit of the pixel matrix it is used with.
struct Beam {
  double major = 0;
  double minor = 0;
  double angle_deg = 0;  ///< Of the major axis, from north through east.

  /// The integral of the beam scaled to peak 1.
  [[nodiscard]] double area() const;
  /// The same in pixels. Like in_pixels(), it throws if the matrix is singular.
  [[nodiscard]] double area_in_pixels(const PixelMatrix& pixels) const;
  [[nodiscard]] Covariance in_pixels(const PixelMatrix& pixels) const;
};

/// The beam of an image with beam `first` after smoothing with `second`.
Beam convolve(const Beam& first, const Beam& second);

/// The kernel that smooths `source` to `target`, of zero width if they are equal. Nothing if `target`
/// is narrower in any direction.
std::optional<Beam> deconvolve(const Beam& target, const Beam& source);

/// The beam of least area that all of `beams` can be smoothed to. If one of them holds the others, it is that
/// one exactly. Otherwise it is widened by 1e-5, so that it still holds them when rounded to six digits.
Beam common_beam(std::span<const Beam> beams);

}  // namespace clkit
