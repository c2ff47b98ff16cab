#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clkit/io/header.hpp"
#include "clkit/shape.hpp"

namespace clkit::io {

/// An elliptical Gaussian, by its full widths at half maximum.
struct BeamSize {
  double major = 0;  ///< Degrees, or pixels if `in_pixels`.
  double minor = 0;
  /// Degrees from north through east; if `in_pixels`, from rising row toward falling column, which is the
  /// same on an image in the usual orientation.
  double angle = 0;
  bool in_pixels = false;

  bool operator==(const BeamSize&) const = default;
};

/// Reads `MAJ[,MIN[,PA]]`, such as "30arcsec,10arcsec,45". Widths carry deg, arcmin, arcsec, mas or px.
BeamSize parse_beam(std::string_view text);
/// In the form that parse_beam reads.
std::string to_string(const BeamSize& beam, int digits = 6);

enum class BeamSource { table, cards, history };

/// The beams of an image or cube, whose planes are its last two axes.
struct ImageBeams {
  BeamSource source = BeamSource::cards;
  /// From a table, one for each plane in C order, empty for a blank channel. Otherwise one for all planes.
  std::vector<std::optional<BeamSize>> beams;

  const std::optional<BeamSize>& of_plane(Index plane) const { return beams[beams.size() == 1 ? 0 : plane]; }
};

/// From a BEAMS table, else from BMAJ, BMIN and BPA, else the last restoring beam that AIPS, CASA or Miriad
/// put in HISTORY, unless a later line there tells of smoothing. Empty if there is none; BMAJ = 0, as in
/// model images, is none. Throws if the table is damaged or does not fit `shape`.
std::optional<ImageBeams> image_beams(const Header& header, const Shape& shape);

/// One beam for all planes: sets the cards and drops any table.
void set_header_beam(Header& header, const BeamSize& beam);
/// Gives a header that has a table a new beam for each plane, and drops the cards.
void set_plane_beams(Header& header, const Shape& shape, std::span<const std::optional<BeamSize>> beams);
/// Drops the cards and the table.
void erase_beams(Header& header);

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
