#pragma once

#include "clkit/io/header.hpp"

// Headers for results whose axes are not the input's. Axes are numbered as in FITS.
namespace clkit::cli {

/// The cards that still hold when pixels no longer have their places, unit or beam.
io::Header provenance(io::Header header);

/// Copies an axis that stands alone, such as a cube's channels.
void copy_axis(const io::Header& from, int from_axis, io::Header& to, int to_axis);

}  // namespace clkit::cli
