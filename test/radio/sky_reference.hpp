#pragma once

#include <algorithm>
#include <numbers>

#include "clkit/radio/samples.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"

// The measurement equation, summed directly on the host.
namespace clkit::test {

using Complex = std::complex<double>;

/// exp(2 pi i (u l + v m + w (n - 1))).
inline Complex fringe(const double* uvw, long double l, long double m) {
  const long double square = l * l + m * m;
  const long double turns = uvw[0] * l + uvw[1] * m - uvw[2] * square / (1 + std::sqrt(1 - square));
  return std::polar(1., 2 * std::numbers::pi * static_cast<double>(turns - std::rint(turns)));
}

/// Calls visit(pixel, l, m, n) for each pixel above the horizon.
template <class Visit>
void for_each_pixel(const SkyGrid& sky, const Visit& visit) {
  for (Index y = 0; y < sky.height; ++y) {
    for (Index x = 0; x < sky.width; ++x) {
      const Index right = x - sky.width / 2;
      const Index up = y - sky.height / 2;
      const long double l = static_cast<long double>(right) * sky.pixel_l;
      const long double m = static_cast<long double>(up) * sky.pixel_m;
      if (l * l + m * m < 1)
        visit(y * sky.width + x, l, m, static_cast<double>(std::sqrt(1 - l * l - m * m)));
    }
  }
}

/// Seeded rows of (u, v, w), crowded toward the centre, out to `reach` times the longest that the pixels
/// resolve.
inline std::vector<double> baselines(const SkyGrid& sky, Index count, double max_w, double reach = 0.95) {
  std::mt19937 random{7};
  std::uniform_real_distribution<double> uniform{-1, 1};
  std::vector<double> uvw(3 * count);
  for (Index i = 0; i < count; ++i) {
    const double length = std::abs(uniform(random));
    uvw[3 * i] = length * uniform(random) * reach / (2 * sky.pixel_l);
    uvw[3 * i + 1] = length * uniform(random) * reach / (2 * sky.pixel_m);
    uvw[3 * i + 2] = uniform(random) * max_w;
  }
  return uvw;
}

template <class T>
std::vector<T> positive_noise(Index count, unsigned seed) {
  std::vector<T> values = noise<T>(count, seed);
  for (T& value : values) value = std::abs(value) + T(0.1);
  return values;
}

}  // namespace clkit::test
