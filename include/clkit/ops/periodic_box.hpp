#pragma once

#include <vector>

#include "clkit/shape.hpp"

namespace clkit {

/// A field sampled on a periodic box of one to three axes. Bin n of an axis has wavenumber 2 pi n / length.
struct PeriodicBox {
  Shape shape;
  std::vector<double> lengths;  ///< One for each axis, in any one unit.

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  /// The wavenumber of bin 1.
  [[nodiscard]] double fundamental(int axis) const;
  [[nodiscard]] double volume() const;

  /// Throws, naming the cause, unless this describes a box.
  void validate() const;
};

}  // namespace clkit
