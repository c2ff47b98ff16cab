#pragma once

#include <array>
#include <optional>

#include "clkit/io/header.hpp"
#include "clkit/shape.hpp"

namespace clkit::io {

/// Takes a pixel offset (column, row) to degrees (east, north): `east = m[0][0] * column + m[0][1] * row`.
using PixelMatrix = std::array<std::array<double, 2>, 2>;

/// From CD, else PC and CDELT, else CDELT and CROTA. Empty unless the array's last two axes lie on the sky
/// and have a scale. Throws if the matrix is singular or a CUNIT is no angle.
std::optional<PixelMatrix> pixel_matrix(const Header& header);

// The edits below keep every pixel's world coordinates, in the alternate descriptions too. `shape` is the
// array's before the edit, and `axis` counts as NumPy does.

/// The pixel that had index i along `axis` now has index i + offset.
void shift_axis(Header& header, const Shape& shape, int axis, Index offset);

/// The array loses `axis`. If other coordinates depend on it, as declination does on right ascension, it
/// stays in the header as an axis beyond NAXIS, placed at the middle of the pixels it had.
void remove_axis(Header& header, const Shape& shape, int axis);

/// The array gains a first axis that merely counts.
void prepend_axis(Header& header, const Shape& shape);

}  // namespace clkit::io
