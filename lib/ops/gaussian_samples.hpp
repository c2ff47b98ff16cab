#pragma once

#include <cmath>
#include <vector>

#include "clkit/ops/beam.hpp"
#include "clkit/shape.hpp"

namespace clkit {

inline double determinant(const Covariance& c) { return c.xx * c.yy - c.xy * c.xy; }

/// A Gaussian of this height, row by row, as far as these many pixels from its centre.
template <class T>
std::vector<T> gaussian_samples(const Covariance& c, double height, Index reach_y, Index reach_x) {
  std::vector<T> samples;
  samples.reserve((2 * reach_y + 1) * (2 * reach_x + 1));
  for (Index row = -reach_y; row <= reach_y; ++row) {
    for (Index column = -reach_x; column <= reach_x; ++column) {
      const auto y = static_cast<double>(row);
      const auto x = static_cast<double>(column);
      const double exponent = (c.yy * x * x - 2 * c.xy * x * y + c.xx * y * y) / (2 * determinant(c));
      samples.push_back(static_cast<T>(height * std::exp(-exponent)));
    }
  }
  return samples;
}

}  // namespace clkit
