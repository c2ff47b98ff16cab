#pragma once

#include <cmath>

#include "clkit/shape.hpp"
#include "runtime/fail.hpp"

namespace clkit::cosmo {

/// The radius of the ball that has a cube's volume, over the cube's side.
inline constexpr double ball_of_cube = 0.620350491;

inline Shape cube(Index side) { return {side, side, side}; }

/// The mean of a wave over a ball, for x = k R.
inline double ball_window(double x) {
  const double square = x * x;
  // The closed form cancels for small x.
  if (x < 0.1) return 1 - square / 10 * (1 - square / 28 * (1 - square / 54 * (1 - square / 88)));
  return 3 * (std::sin(x) - x * std::cos(x)) / (square * x);
}

inline void require_positive(std::string_view what, double value) {
  if (!(value > 0 && std::isfinite(value))) fail("{} must be positive and finite, not {}", what, value);
}

}  // namespace clkit::cosmo
