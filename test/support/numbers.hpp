#pragma once

#include <cmath>
#include <complex>
#include <limits>
#include <random>
#include <vector>

#include "clkit/shape.hpp"

namespace clkit::test {

/// Seeded standard normal values.
template <class T>
std::vector<T> noise(Index count, unsigned seed) {
  std::mt19937 random{seed};
  std::normal_distribution<double> normal;
  std::vector<T> values(count);
  for (T& value : values) {
    if constexpr (std::is_floating_point_v<T>) {
      value = static_cast<T>(normal(random));
    } else {
      value = static_cast<T>(std::complex<double>{normal(random), normal(random)});
    }
  }
  return values;
}

/// Relative L2 error. Infinite unless both have the same size and are NaN in the same places.
template <class A, class B>
double relative_error(const std::vector<A>& actual, const std::vector<B>& expected) {
  constexpr double mismatch = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size()) return mismatch;
  double difference = 0;
  double magnitude = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const std::complex<double> a{actual[i]};
    const std::complex<double> b{expected[i]};
    if (std::isnan(std::norm(a)) != std::isnan(std::norm(b))) return mismatch;
    if (std::isnan(std::norm(b))) continue;
    difference += std::norm(a - b);
    magnitude += std::norm(b);
  }
  return difference == 0 ? 0 : std::sqrt(difference / magnitude);
}

}  // namespace clkit::test
