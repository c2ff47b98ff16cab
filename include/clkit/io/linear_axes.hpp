#pragma once

#include "clkit/io/header.hpp"
#include "clkit/shape.hpp"

namespace clkit::io {

/// A world coordinate that is a linear function of an element's indices.
struct LinearAxis {
  std::string type;  ///< CTYPE and CUNIT, which may be empty.
  std::string unit;
  int number = 1;  ///< As FITS counts: 1 is the array's last axis.
  double reference_value = 0;
  std::vector<double> reference_index = {};  ///< These two have an entry for each of the array's axes.
  std::vector<double> steps = {};

  [[nodiscard]] double at(const Shape& index) const;
};

/// In the header's order. Axes without a scale, and those with a sky projection, a table or another
/// algorithm, are left out. Throws if a card that is needed holds no number.
std::vector<LinearAxis> linear_axes(const Header& header, int rank);

/// The cards of an axis that depends on no other.
struct AxisCards {
  std::string type;
  std::string unit;  ///< Empty for none.
  double value;      ///< At `pixel`.
  double step;
  double pixel = 1;
};

/// `number` counts as FITS does.
void set_axis(Header& header, int number, const AxisCards& axis);

}  // namespace clkit::io
