#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "clkit/io/header.hpp"

namespace clkit::io {

/// An elliptical Gaussian, by its full widths at half maximum.
struct BeamSize {
  double major = 0;  ///< Degrees, or pixels if `in_pixels`.
  double minor = 0;
  /// Degrees from north through east; if `in_pixels`, from rising row toward falling column, which is the
  /// same on an image in the usual orientation.
  double angle = 0;
  bool in_pixels = false;
};

/// Reads `MAJ[,MIN[,PA]]`, such as "30arcsec,10arcsec,45". Widths carry deg, arcmin, arcsec, mas or px.
BeamSize parse_beam(std::string_view text);
/// In the form that parse_beam reads.
std::string to_string(const BeamSize& beam);

/// From BMAJ, BMIN and BPA. Empty without BMAJ or when it is 0, as in model images.
std::optional<BeamSize> header_beam(const Header& header);
void set_header_beam(Header& header, const BeamSize& beam);

/// Whether each plane has a beam of its own, in a BEAMS table.
bool has_beam_table(const Header& header);
/// Whether AIPS, CASA or Miriad recorded a restoring beam in HISTORY.
bool has_beam_in_history(const Header& header);

/// How pixel values depend on the beam.
enum class Brightness {
  per_beam,   ///< Jy/beam, JY/B*M/S: they grow with its area.
  per_pixel,  ///< Jy/pixel: a flux density that a beam turns into Jy/beam.
  surface,    ///< K, Jy/sr, counts, no unit: they do not.
};

Brightness brightness_of(std::string_view unit);
/// "Jy/pixel km/s" becomes "Jy/beam km/s".
std::string per_beam_unit(std::string_view per_pixel_unit);

}  // namespace clkit::io
