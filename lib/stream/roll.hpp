#pragma once

#include "clkit/stream/fft.hpp"

namespace clkit::stream {

/// A copy that moves element i of each axis to (i + shift) mod extent.
struct Roll {
  Shape shape;        ///< Of the result.
  Shape shifts = {};  ///< From 0 to the extent less one. Empty: all 0.
  bool from_complex = true;
  ComplexPart part = ComplexPart::both;
  /// If there are any, the input is the half spectrum of a real array over these axes, in rising order, and
  /// the result is the whole.
  std::vector<int> mirrored_axes = {};
};

Operation roll(Roll spec, bool is_double);

}  // namespace clkit::stream
