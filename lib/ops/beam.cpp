#include "clkit/ops/beam.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "runtime/fail.hpp"

namespace clkit {
namespace {

constexpr double radians_a_degree = std::numbers::pi / 180;
constexpr double fwhm_squared_a_variance = 8 * std::numbers::ln2;

/// The beam's squared FWHM as a matrix, x being east and y north. These add under convolution.
Covariance squared_widths(const Beam& beam) {
  if (!(beam.major >= 0 && beam.minor >= 0 && std::isfinite(beam.major + beam.minor + beam.angle_deg))) {
    fail("a beam needs finite widths of 0 or more and a finite angle, not {} x {} at {}", beam.major,
         beam.minor, beam.angle_deg);
  }
  const double sine = std::sin(beam.angle_deg * radians_a_degree);
  const double cosine = std::cos(beam.angle_deg * radians_a_degree);
  const double major = beam.major * beam.major;
  const double minor = beam.minor * beam.minor;
  return {major * sine * sine + minor * cosine * cosine, (major - minor) * sine * cosine,
          major * cosine * cosine + minor * sine * sine};
}

/// The beam with these squared widths, if there is one. Values within `tolerance` of 0 count as 0.
std::optional<Beam> beam_of(const Covariance& squared, double tolerance) {
  const double mean = (squared.xx + squared.yy) / 2;
  const double half_difference = std::hypot((squared.yy - squared.xx) / 2, squared.xy);
  if (mean - half_difference < -tolerance) return {};
  const auto width = [&](double square) { return square <= tolerance ? 0 : std::sqrt(square); };
  const double angle =
      half_difference <= tolerance ? 0 : std::atan2(2 * squared.xy, squared.yy - squared.xx) / 2;
  return Beam{width(mean + half_difference), width(mean - half_difference), angle / radians_a_degree};
}

/// The beam whose squared widths are first's plus `sign` times second's, if there is one.
std::optional<Beam> combine(const Beam& first, const Beam& second, double sign) {
  const Covariance a = squared_widths(first);
  const Covariance b = squared_widths(second);
  // Headers round their beams, so a difference this small is none.
  const double tolerance = (sign < 0 ? 1e-7 : 1e-15) * (a.xx + a.yy + (sign < 0 ? 0 : b.xx + b.yy));
  return beam_of({a.xx + sign * b.xx, a.xy + sign * b.xy, a.yy + sign * b.yy}, tolerance);
}

/// The form of an ellipse apart from its size: squared widths {1 + u, v, 1 - u}, with u² + v² < 1.
struct Outline {
  double u = 0;
  double v = 0;

  [[nodiscard]] double determinant() const { return 1 - u * u - v * v; }

  /// The least multiple of this outline that holds `beam`: the larger eigenvalue of outline⁻¹ · beam.
  [[nodiscard]] double scale_to_hold(const Covariance& beam) const {
    const double mean = (beam.xx + beam.yy) / 2;
    const double x = (beam.xx - beam.yy) / 2;
    // In this form the discriminant does not cancel when the two are alike.
    const double dx = x - mean * u;
    const double dy = beam.xy - mean * v;
    const double cross = dx * v - dy * u;
    const double root = std::sqrt(std::max(0., dx * dx + dy * dy - cross * cross));
    return (mean - u * x - v * beam.xy + root) / determinant();
  }

  [[nodiscard]] double scale_to_hold(const std::vector<Covariance>& beams) const {
    double scale = 0;
    for (const Covariance& beam : beams) scale = std::max(scale, scale_to_hold(beam));
    return scale;
  }
};

/// Where in (-limit, limit) a function with one valley is lowest, by golden section.
template <class Function>
double lowest_point(double limit, Function height) {
  constexpr double ratio = std::numbers::phi - 1;
  double outer = -limit;  // `best` lies nearer to `inner` than to `outer`
  double inner = limit;
  double best = std::lerp(outer, inner, ratio);
  double best_height = height(best);
  for (int step = 0; step < 64; ++step) {
    const double trial = std::lerp(inner, outer, ratio);
    if (const double trial_height = height(trial); trial_height < best_height) {
      inner = std::exchange(best, trial);
      best_height = trial_height;
    } else {
      outer = std::exchange(inner, trial);
    }
  }
  return best;
}

/// The area needed has one valley along every line in (u, v), so two nested line searches find its minimum.
Outline tightest_outline(const std::vector<Covariance>& beams) {
  const auto area = [&](Outline outline) {
    return outline.scale_to_hold(beams) * std::sqrt(outline.determinant());
  };
  const auto best_at = [&](double u) {
    return Outline{u, lowest_point(std::sqrt(1 - u * u), [&](double v) { return area({u, v}); })};
  };
  return best_at(lowest_point(1, [&](double u) { return area(best_at(u)); }));
}

double determinant(const PixelMatrix& m) {
  const double result = m[0][0] * m[1][1] - m[0][1] * m[1][0];
  const double size = std::hypot(m[0][0], m[1][0]) * std::hypot(m[0][1], m[1][1]);
  if (!(std::abs(result) > 1e-12 * size) || !std::isfinite(result)) fail("the pixel matrix is singular");
  return result;
}

}  // namespace

double Beam::area() const { return 2 * std::numbers::pi * major * minor / fwhm_squared_a_variance; }

double Beam::area_in_pixels(const PixelMatrix& pixels) const {
  return area() / std::abs(determinant(pixels));
}

Covariance Beam::in_pixels(const PixelMatrix& pixels) const {
  const double det = determinant(pixels);
  const std::array x{pixels[1][1] / det, -pixels[0][1] / det};  // The rows of the inverse.
  const std::array y{-pixels[1][0] / det, pixels[0][0] / det};
  const Covariance sky = squared_widths(*this);
  const auto product = [&](const auto& u, const auto& v) {
    return (u[0] * v[0] * sky.xx + (u[0] * v[1] + u[1] * v[0]) * sky.xy + u[1] * v[1] * sky.yy) /
           fwhm_squared_a_variance;
  };
  // Rounding must not take a zero width below zero.
  return {std::max(0., product(x, x)), product(x, y), std::max(0., product(y, y))};
}

Beam convolve(const Beam& first, const Beam& second) { return combine(first, second, 1).value_or(Beam{}); }

std::optional<Beam> deconvolve(const Beam& target, const Beam& source) { return combine(target, source, -1); }

Beam common_beam(std::span<const Beam> beams) {
  if (beams.empty()) fail("there are no beams to find a common beam for");
  std::vector<Covariance> all;
  for (const Beam& beam : beams) all.push_back(squared_widths(beam));
  const Beam& largest = *std::ranges::max_element(
      beams, {}, [](const Beam& beam) { return std::hypot(beam.major, beam.minor); });
  const auto outside =
      std::ranges::find_if(beams, [&](const Beam& beam) { return !deconvolve(largest, beam); });
  if (outside == beams.end()) return largest;

  // At most three beams decide the answer, so search with a few, adding the one that sticks out most.
  for (std::vector<Covariance> deciding{squared_widths(largest), squared_widths(*outside)};;) {
    const Outline outline = tightest_outline(deciding);
    const Covariance& worst = *std::ranges::max_element(
        all, {}, [&](const Covariance& beam) { return outline.scale_to_hold(beam); });
    const double needed = outline.scale_to_hold(worst);
    if (needed <= outline.scale_to_hold(deciding) * (1 + 1e-9)) {
      const double scale = needed * (1 + 2e-5);
      return beam_of({scale * (1 + outline.u), scale * outline.v, scale * (1 - outline.u)}, 1e-9 * scale)
          .value_or(Beam{});
    }
    deciding.push_back(worst);
  }
}

}  // namespace clkit
