#pragma once

#include <optional>

#include "clkit/io/beam.hpp"
#include "clkit/ops/beam.hpp"
#include "report.hpp"

namespace clkit::cli {

/// Exactly one of `kernel` and `target` is set.
struct BeamRequest {
  std::optional<io::BeamSize> kernel;
  std::optional<io::BeamSize> target;
  std::optional<io::BeamSize> input;  ///< Overrides the header.

  [[nodiscard]] io::BeamSize asked() const { return target.value_or(kernel.value_or(io::BeamSize{})); }
};

/// How to smooth one plane.
struct PlaneChange {
  std::optional<io::BeamSize> before;
  io::BeamSize kernel;
  std::optional<io::BeamSize> after;  ///< Unknown if `before` is, unless the image is a model in Jy/pixel.
  Covariance covariance;              ///< The kernel, in pixels.
  double gain = 1;
};

/// How to smooth an image or cube so that its values, unit and beams agree afterwards.
struct BeamChange {
  /// One for all planes, or from a table one for each. A blank channel has none.
  std::vector<std::optional<PlaneChange>> planes;
  std::optional<io::BeamSource> source;  ///< Of `before`, if that is the header.
  bool undersampled = false;             ///< The narrowest beam involved spans fewer than 2 pixels.
  io::Header header;
};

/// The beams of the planes that have one, in degrees.
std::vector<Beam> without_blanks(const io::ImageBeams& found);

/// For the JSON report, in arcseconds or pixels.
Record beam_record(const io::BeamSize& beam);

/// The full width at half maximum along the minor axis.
double narrowest_width(const Covariance& c);

/// Both throw rather than guess a beam or a pixel size.
BeamChange plan_beam_change(const io::Header& header, const Shape& shape, const BeamRequest& request);
/// The beams, in degrees, that a common beam must hold for this image.
std::vector<Beam> beams_to_hold(const io::Header& header, const Shape& shape);

}  // namespace clkit::cli
