#pragma once

#include <optional>

#include "clkit/io/beam.hpp"
#include "clkit/ops/beam.hpp"

namespace clkit::cli {

/// Exactly one of `kernel` and `target` is set.
struct BeamRequest {
  std::optional<io::BeamSize> kernel;
  std::optional<io::BeamSize> target;
  std::optional<io::BeamSize> input;  ///< Overrides the header.
};

/// How to smooth an image so that its values, unit and beam cards agree afterwards.
struct BeamChange {
  std::optional<io::BeamSize> before;
  io::BeamSize kernel;
  std::optional<io::BeamSize> after;  ///< Unknown if `before` is, unless the image is a model in Jy/pixel.
  Covariance covariance;              ///< The kernel, in pixels.
  double gain = 1;
  bool undersampled = false;  ///< The narrowest beam involved spans fewer than 2 pixels.
  io::Header header;
};

/// Throws rather than guess a beam or a pixel size.
BeamChange plan_beam_change(const io::Header& header, const BeamRequest& request);

}  // namespace clkit::cli
