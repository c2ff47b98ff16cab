#pragma once

#include "clkit/stream/fft.hpp"

namespace clkit::stream {

/// Moves element i of each axis to (i + shift) mod extent, and keeps one part of it or makes it complex.
/// Shifts are from 0 to the extent less one; empty: all 0.
Operation roll(const Shape& shape, Shape shifts, bool from_complex, ComplexPart part, bool is_double);

}  // namespace clkit::stream
