#include "clkit/radio/psf.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "runtime/fail.hpp"

namespace clkit {
namespace {

/// One plane, by offsets from its centre and relative to its value there.
template <class T>
struct CentredPlane {
  CentredPlane(std::span<const T> psf, const Shape& shape, Index plane) {
    if (shape.size() < 2 || psf.empty() || std::ssize(psf) != element_count(shape))
      fail("{} values are not a PSF of shape {}", psf.size(), to_string(shape));
    height = shape.end()[-2];
    width = shape.back();
    values = psf.subspan(plane * height * width, height * width);
    centre = values[number(0, 0)];
    if (!(centre > 0)) fail("the PSF must peak at its centre, but plane {} is {} there", plane, centre);
  }

  [[nodiscard]] Index number(Index y, Index x) const { return (y + height / 2) * width + x + width / 2; }
  [[nodiscard]] double at(Index y, Index x) const { return values[number(y, x)] / centre; }
  [[nodiscard]] bool holds(Index y, Index x) const {
    return y >= -(height / 2) && y < height - height / 2 && x >= -(width / 2) && x < width - width / 2;
  }

  std::span<const T> values;
  Index height = 0;
  Index width = 0;
  double centre = 1;
};

using Triple = std::array<double, 3>;

/// The Gaussian is exp(-terms · parameters), where the parameters are xx, xy and yy of its inverse
/// covariance.
struct Sample {
  Triple terms;
  double value;
};

double dot(const Triple& a, const Triple& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

template <class T>
std::vector<Sample> main_lobe(const CentredPlane<T>& plane) {
  std::vector<Sample> lobe;
  std::vector<bool> is_seen(plane.values.size());
  std::vector<std::array<Index, 2>> waiting{{0, 0}};
  is_seen[plane.number(0, 0)] = true;
  while (!waiting.empty()) {
    const auto [y, x] = waiting.back();
    waiting.pop_back();
    lobe.push_back(
        {{static_cast<double>(x * x) / 2, static_cast<double>(x * y), static_cast<double>(y * y) / 2},
         plane.at(y, x)});
    for (Index row = y - 1; row <= y + 1; ++row) {
      for (Index column = x - 1; column <= x + 1; ++column) {
        if (!plane.holds(row, column) || is_seen[plane.number(row, column)]) continue;
        is_seen[plane.number(row, column)] = true;
        if (plane.at(row, column) > 0.01) waiting.push_back({row, column});
      }
    }
  }
  return lobe;
}

/// Of a symmetric matrix given as xx, xy and yy. Nothing unless it is positive definite.
std::optional<Triple> inverse(const Triple& matrix) {
  const double determinant = matrix[0] * matrix[2] - matrix[1] * matrix[1];
  if (!(matrix[0] > 0 && determinant > 1e-9 * matrix[0] * matrix[2])) return std::nullopt;
  return Triple{matrix[2] / determinant, -matrix[1] / determinant, matrix[0] / determinant};
}

Triple first_guess(const std::vector<Sample>& lobe) {
  Triple moments{};
  double total = 0;
  for (const Sample& sample : lobe) {
    if (sample.value <= 0.5) continue;
    total += sample.value;
    for (int i = 0; i < 3; ++i) moments[i] += sample.value * sample.terms[i] * (i == 1 ? 1 : 2);
  }
  // Cutting a Gaussian at half its height shrinks its moments by this factor.
  for (double& moment : moments) moment /= total * (1 - std::numbers::ln2);
  return inverse(moments).value_or(Triple{1, 0, 1});
}

/// The normal equations of one Gauss-Newton step.
struct Linearised {
  Linearised(const std::vector<Sample>& lobe, const Triple& parameters) {
    for (const Sample& sample : lobe) {
      const double model = std::exp(-dot(sample.terms, parameters));
      cost += (model - sample.value) * (model - sample.value);
      for (int i = 0; i < 3; ++i) {
        descent[i] += model * sample.terms[i] * (model - sample.value);
        for (int j = 0; j < 3; ++j) curvature[i][j] += model * model * sample.terms[i] * sample.terms[j];
      }
    }
  }

  /// With Marquardt's damping. Nothing if the samples do not fix all three parameters.
  [[nodiscard]] std::optional<Triple> step(double damping) const {
    std::array<Triple, 3> rows = curvature;
    for (int i = 0; i < 3; ++i) rows[i][i] *= 1 + damping;
    const auto cross = [](const Triple& a, const Triple& b) {
      return Triple{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
    };
    const double determinant = dot(rows[0], cross(rows[1], rows[2]));
    if (!(determinant > 1e-13 * rows[0][0] * rows[1][1] * rows[2][2])) return std::nullopt;
    Triple change{};
    for (int i = 0; i < 3; ++i)
      change[i] = dot(descent, cross(rows[(i + 1) % 3], rows[(i + 2) % 3])) / determinant;
    return change;
  }

  double cost = 0;
  Triple descent{};
  std::array<Triple, 3> curvature{};
};

}  // namespace

template <class T>
Shape patch_shape(std::span<const T> psf, const Shape& shape, const PatchOptions& options) {
  if (!(options.cutoff >= 0 && options.limit >= 0)) fail("a patch needs a cutoff and a limit of 0 or more");
  const CentredPlane<T> first{psf, shape, 0};
  const double side = std::min(options.limit * static_cast<double>(std::min(first.height, first.width)),
                               static_cast<double>(std::max(first.height, first.width) + 1));
  const Index reach = std::max<Index>(static_cast<Index>(std::nearbyint(side)) - 1, 0) / 2;
  Index rows = 0;
  Index columns = 0;
  for (Index number = 0; number < std::ssize(psf) / std::ssize(first.values); ++number) {
    const CentredPlane<T> plane{psf, shape, number};
    for (Index y = -reach; y <= reach; ++y) {
      for (Index x = -reach; x <= reach; ++x) {
        if (!plane.holds(y, x) || !(std::abs(plane.at(y, x)) >= options.cutoff)) continue;
        rows = std::max(rows, std::abs(y));
        columns = std::max(columns, std::abs(x));
      }
    }
  }
  return {std::min(2 * rows + 1, first.height), std::min(2 * columns + 1, first.width)};
}

template <class T>
Covariance fit_beam(std::span<const T> psf, const Shape& shape) {
  const std::vector<Sample> lobe = main_lobe(CentredPlane<T>{psf, shape, 0});
  if (!Linearised{lobe, {}}.step(0))
    fail("the PSF's main lobe has too few pixels to fit a beam: {} above 1% of its peak", lobe.size());
  Triple parameters = first_guess(lobe);
  Linearised here{lobe, parameters};
  double damping = 1e-3;
  for (int turn = 0; turn < 200; ++turn) {
    const std::optional<Triple> change = here.step(damping);
    if (!change || dot(*change, *change) <= 1e-20 * dot(parameters, parameters)) break;
    const Triple trial{parameters[0] + (*change)[0], parameters[1] + (*change)[1],
                       parameters[2] + (*change)[2]};
    const Linearised there{lobe, trial};
    const bool is_better = there.cost < here.cost;
    damping *= is_better ? 0.1 : 10;
    if (is_better) {
      parameters = trial;
      here = there;
    }
  }
  const std::optional<Triple> covariance = inverse(parameters);
  if (!covariance) fail("no Gaussian beam fits the PSF's main lobe");
  return {(*covariance)[0], (*covariance)[1], (*covariance)[2]};
}

Beam beam_on_sky(const Covariance& in_pixels, const PixelMatrix& pixels) {
  if (!inverse({in_pixels.xx, in_pixels.xy, in_pixels.yy})) fail("a beam needs a width in every direction");
  const auto line = [&](double column, double row) {
    const double east = pixels[0][0] * column + pixels[0][1] * row;
    const double north = pixels[1][0] * column + pixels[1][1] * row;
    return Beam{std::sqrt(8 * std::numbers::ln2) * std::hypot(east, north), 0,
                std::atan2(east, north) * 180 / std::numbers::pi};
  };
  // A Gaussian is the convolution of two lines, the columns of its Cholesky factor.
  const double width = std::sqrt(in_pixels.xx);
  const double shear = in_pixels.xy / width;
  Beam beam = convolve(line(width, shear), line(0, std::sqrt(in_pixels.yy - shear * shear)));
  if (beam.major - beam.minor <= 1e-6 * beam.major) beam.angle_deg = 0;
  return beam;
}

template Shape patch_shape(std::span<const float>, const Shape&, const PatchOptions&);
template Shape patch_shape(std::span<const double>, const Shape&, const PatchOptions&);
template Covariance fit_beam(std::span<const float>, const Shape&);
template Covariance fit_beam(std::span<const double>, const Shape&);

}  // namespace clkit
