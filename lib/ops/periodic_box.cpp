#include "clkit/ops/periodic_box.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "clkit/runtime/array.hpp"
#include "runtime/fail.hpp"

namespace clkit {

double PeriodicBox::fundamental(int axis) const { return 2 * std::numbers::pi / lengths[axis]; }

double PeriodicBox::volume() const {
  return std::accumulate(lengths.begin(), lengths.end(), 1., std::multiplies{});
}

void PeriodicBox::validate() const {
  if (rank() < 1 || rank() > 3) fail("a box has one to three axes, not shape {}", to_string(shape));
  require_not_empty("the box", shape);
  if (lengths.size() != shape.size()) {
    fail("a box of shape {} needs a length for each axis, not {}", to_string(shape), lengths.size());
  }
  // These limits keep volumes within the range of double, and cubed wavenumbers within that of float.
  for (const double length : lengths) {
    if (!(length >= 1e-60 && length <= 1e60))
      fail("a box's length must be from 1e-60 to 1e60, not {}", length);
  }
  const auto [shortest, longest] = std::ranges::minmax(lengths);
  if (longest > 1e9 * shortest) fail("a box's lengths {} and {} are more than 1e9 apart", shortest, longest);
}

}  // namespace clkit
