#include "clkit/ops/beam.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "runtime/fail.hpp"

namespace clkit {
namespace {

constexpr double radians_a_degree = std::numbers::pi / 180;
constexpr double fwhm_squared_a_variance = 8 * std::numbers::ln2;

/// The beam's squared FWHM as a matrix, x being east and y north. These add under convolution.
Covariance squared_widths(const Beam& beam) {
  if (!(beam.major >= 0 && beam.minor >= 0 && std::isfinite(beam.major + beam.minor + beam.angle_deg))) {
    fail("a beam needs finite widths of 0 or more and a finite angle, not {} x {} at {}", beam.major, beam.minor, beam.angle_deg);
  }
  const double sine = std::sin(beam.angle_deg * radians_a_degree);
  const double cosine = std::cos(beam.angle_deg * radians_a_degree);
  const double major = beam.major * beam.major;
  const double minor = beam.minor * beam.minor;
  return {major * sine * sine + minor * cosine * cosine, (major - minor) * sine * cosine,
          major * cosine * cosine + minor * sine * sine};
}

/// The beam whose squared widths are first's plus `sign` times second's, if there is one.
std::optional<Beam> combine(const Beam& first, const Beam& second, double sign) {
  const Covariance a = squared_widths(first);
  const Covariance b = squared_widths(second);
  const Covariance sum{a.xx + sign * b.xx, a.xy + sign * b.xy, a.yy + sign * b.yy};
  const double mean = (sum.xx + sum.yy) / 2;
  const double half_difference = std::hypot((sum.yy - sum.xx) / 2, sum.xy);
  // Headers round their beams, so a difference this small is none.
  const double tolerance = (sign < 0 ? 1e-7 : 1e-15) * (a.xx + a.yy + (sign < 0 ? 0 : b.xx + b.yy));
  if (mean - half_difference < -tolerance) return {};
  const auto width = [&](double squared) { return squared <= tolerance ? 0 : std::sqrt(squared); };
  const double angle = half_difference <= tolerance ? 0 : std::atan2(2 * sum.xy, sum.yy - sum.xx) / 2;
  return Beam{width(mean + half_difference), width(mean - half_difference), angle / radians_a_degree};
}

double determinant(const PixelMatrix& m) {
  const double result = m[0][0] * m[1][1] - m[0][1] * m[1][0];
  const double size = std::hypot(m[0][0], m[1][0]) * std::hypot(m[0][1], m[1][1]);
  if (!(std::abs(result) > 1e-12 * size) || !std::isfinite(result)) fail("the pixel matrix is singular");
  return result;
}

}  // namespace

double Beam::area() const { return 2 * std::numbers::pi * major * minor / fwhm_squared_a_variance; }

double Beam::area_in_pixels(const PixelMatrix& pixels) const { return area() / std::abs(determinant(pixels)); }

Covariance Beam::in_pixels(const PixelMatrix& pixels) const {
  const double det = determinant(pixels);
  const std::array x{pixels[1][1] / det, -pixels[0][1] / det};  // The rows of the inverse.
  const std::array y{-pixels[1][0] / det, pixels[0][0] / det};
  const Covariance sky = squared_widths(*this);
  const auto product = [&](const auto& u, const auto& v) {
    return (u[0] * v[0] * sky.xx + (u[0] * v[1] + u[1] * v[0]) * sky.xy + u[1] * v[1] * sky.yy) / fwhm_squared_a_variance;
  };
  // Rounding must not take a zero width below zero.
  return {std::max(0., product(x, x)), product(x, y), std::max(0., product(y, y))};
}

Beam convolve(const Beam& first, const Beam& second) { return combine(first, second, 1).value_or(Beam{}); }

std::optional<Beam> deconvolve(const Beam& target, const Beam& source) { return combine(target, source, -1); }

}  // namespace clkit
