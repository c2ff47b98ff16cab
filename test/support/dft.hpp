#pragma once

#include <complex>
#include <numbers>
#include <vector>

#include "clkit/runtime/layout.hpp"

namespace clkit::test {

using Exact = std::complex<long double>;

/// The relative L2 error that a transform in T may have.
template <class T>
constexpr double fft_tolerance = std::is_same_v<T, float> ? 1e-6 : 2e-15;

/// The textbook recursion on the smallest prime factor, which for a prime is the defining sum.
inline std::vector<Exact> dft(const std::vector<Exact>& x, int sign) {
  const auto n = std::ssize(x);
  if (n == 1) return x;
  Index factor = 2;
  while (n % factor != 0) ++factor;
  std::vector<Exact> roots(n);
  for (Index k = 0; k < n; ++k)
    roots[k] = std::polar(1.L, sign * 2 * std::numbers::pi_v<long double> * k / n);
  std::vector<Exact> result(n);
  for (Index part = 0; part < factor; ++part) {
    std::vector<Exact> samples;
    for (Index i = part; i < n; i += factor) samples.push_back(x[i]);
    samples = dft(samples, sign);
    for (Index k = 0; k < n; ++k) result[k] += samples[k % (n / factor)] * roots[k * part % n];
  }
  return result;
}

/// Along `axes`, or all if there are none. Sign 1 gives the inverse, which is scaled.
template <class T>
std::vector<Exact> dft(const std::vector<T>& input, const Shape& shape, std::vector<int> axes, int sign) {
  std::vector<Exact> values(input.begin(), input.end());
  for (int axis = 0, all = axes.empty() ? static_cast<int>(shape.size()) : 0; axis < all; ++axis)
    axes.push_back(axis);
  for (const int axis : axes) {
    const Index stride = Layout::row_major(shape).stride(axis);
    for (Index start = 0; start < std::ssize(values); ++start) {
      if (start / stride % shape[axis] != 0) continue;
      std::vector<Exact> line(shape[axis]);
      for (Index i = 0; i < shape[axis]; ++i) line[i] = values[start + i * stride];
      line = dft(line, sign);
      for (Index i = 0; i < shape[axis]; ++i)
        values[start + i * stride] = line[i] / static_cast<long double>(sign > 0 ? shape[axis] : 1);
    }
  }
  return values;
}

/// Bins 0 ... N / 2 of axis `halved`.
inline std::vector<Exact> lower_half(const std::vector<Exact>& spectrum, const Shape& shape, int halved) {
  const Layout layout = Layout::row_major(shape);
  const Index stride = layout.stride(halved);
  const Index length = layout.extent(halved);
  std::vector<Exact> half;
  for (Index i = 0; i < std::ssize(spectrum); ++i) {
    if (i / stride % length <= length / 2) half.push_back(spectrum[i]);
  }
  return half;
}

}  // namespace clkit::test
