#include "radio/gridding_scheme.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "fft/pass_shape.hpp"
#include "radio/sample_list.hpp"
#include "runtime/fail.hpp"

namespace clkit::radio {
namespace {

using std::numbers::pi;
using Series = std::vector<long double>;

constexpr int least_support = 3;
constexpr int most_support = 16;
constexpr int most_terms = 20;
constexpr double most_planes = 1 << 15;
constexpr double most_keys = (1 << 30) - 1;

/// The Chebyshev series of a function on [-1, 1].
template <class Function>
Series chebyshev_series(const Function& function) {
  Series series(most_terms);
  for (int node = 0; node < most_terms; ++node) {
    const long double angle = std::numbers::pi_v<long double> * (node + 0.5L) / most_terms;
    const long double value = function(std::cos(angle)) / most_terms;
    for (int k = 0; k < most_terms; ++k) series[k] += (k == 0 ? 1 : 2) * value * std::cos(k * angle);
  }
  return series;
}

/// Its terms up to `degree` as powers, lowest first.
Series as_powers(const Series& series, int degree) {
  Series powers(degree + 1);
  Series current(degree + 2);
  Series previous(degree + 2);
  current[0] = 1;
  for (int k = 0; k <= degree; ++k) {
    for (int i = 0; i <= degree; ++i) powers[i] += series[k] * current[i];
    for (int i = 0; i <= degree + 1; ++i)
      previous[i] = (i > 0 ? (k == 0 ? 1 : 2) * current[i - 1] : 0) - previous[i];
    std::swap(previous, current);
  }
  return powers;
}

Index grid_side(Index pixels, double oversampling, int tile) {
  Index side = round_up(static_cast<Index>(std::ceil(static_cast<double>(pixels) * oversampling)), tile);
  while (!has_factors_up_to(7, side)) side += tile;
  return side;
}

/// The relative error at the image's corner, where dividing by the taper magnifies all errors most.
double expected_error(const GriddingScheme& scheme, bool is_double) {
  const GriddingKernel& kernel = scheme.kernel;
  const int axes = scheme.has_planes ? 3 : 2;
  const double rounding = is_double ? 0x1p-53 : 0x1p-24;
  const double gain = std::pow(kernel.transform(0) / kernel.transform(kernel.edge_frequency()), axes);
  // Pixels' phases are multiples of a step that is rounded to 32 or 64 bits.
  const double phases = is_double ? 0 : 1e-9 * static_cast<double>(scheme.planes());
  return std::hypot(std::sqrt(axes) * kernel.aliasing(), rounding * (gain + 8), phases);
}

/// In units of copying a complex value, as for an FFT's pass.
double expected_cost(const Device& device, bool is_double, const GriddingScheme& scheme, const SkyGrid& sky,
                     Index samples) {
  const bool is_simd = device.vector_bytes > 0;
  const auto transform_cost = [&](Index length, bool across) {
    const double in_two_passes = is_simd ? 5 : 2.4;
    const auto shape = shape_pass(device, {.is_double = is_double, .length = length, .across = across});
    return shape ? std::min(shape->cost, in_two_passes) : in_two_passes;
  };
  const double used_rows = 0.6;
  const double a_row =
      used_rows * static_cast<double>(scheme.width) * (0.5 + transform_cost(scheme.width, false)) +
      static_cast<double>(sky.width) * transform_cost(scheme.height, true);

  const int support = scheme.kernel.support();
  const Index vectors = is_simd ? ceil_div(support * (is_double ? 16 : 8), device.vector_bytes) : 0;
  const double an_entry = is_simd ? 4 + static_cast<double>(vectors * support) : 5 + 0.4 * support;
  const double sorting = 40;
  return static_cast<double>(scheme.planes() * scheme.height) * a_row +
         static_cast<double>(samples) * scheme.tiles_a_sample() *
             (sorting + scheme.plane_support() * an_entry);
}

}  // namespace

// The shape is that of Beatty, Nishimura and Pauly (2005).
GriddingKernel::GriddingKernel(int support, double oversampling)
    : support_(support),
      oversampling_(oversampling),
      beta_(pi * std::sqrt(std::pow(support * (1 - edge_frequency()), 2) - 0.8)) {}

long double GriddingKernel::value(long double cells) const {
  const long double beta = beta_;
  const long double place = 2 * cells / support_;
  const long double quarter_square = beta * beta * (1 - place * place) / 4;
  long double bessel = 0;
  long double term = 1;
  for (int k = 1; term > 1e-22L * bessel; ++k) {
    bessel += term;
    term *= quarter_square / (k * k);
  }
  return bessel * 2 * beta * std::exp(-beta) / support_;
}

double GriddingKernel::transform(double frequency) const {
  const double angle = pi * support_ * frequency;
  const double square = beta_ * beta_ - angle * angle;
  const double root = std::max(std::sqrt(std::abs(square)), 1e-9);
  if (square < 0) return 2 * beta_ * std::exp(-beta_) * std::sin(root) / root;
  return -beta_ / root * std::exp(-angle * angle / (root + beta_)) * std::expm1(-2 * root);
}

double GriddingKernel::aliasing() const {
  constexpr int places = 16;
  double worst = 0;
  for (int place = 0; place < places; ++place) {
    // Closest together at the edge, where the error is largest and changes fastest.
    const double frequency = edge_frequency() * (1 - std::pow(static_cast<double>(place) / places, 2));
    double power = 0;
    for (int alias = 1; alias <= 8; ++alias)
      power += std::pow(transform(alias - frequency), 2) + std::pow(transform(alias + frequency), 2);
    worst = std::max(worst, std::sqrt(power) / transform(frequency));
  }
  return worst;
}

Defines GriddingKernel::polynomials(double epsilon, int lanes, bool is_double) const {
  const double negligible = 0.04 * epsilon * transform(edge_frequency());
  std::vector<Series> cells(support_);
  int degree = 1;
  for (int cell = 0; cell < support_; ++cell) {
    cells[cell] = chebyshev_series([&](long double offset) {
      return (cell % 2 == 0 ? 1 : -1) * value(cell + (1 - support_ - offset) / 2);
    });
    for (int k = degree; k < most_terms; ++k) degree = std::abs(cells[cell][k]) > negligible ? k : degree;
  }
  for (Series& cell : cells) cell = as_powers(cell, degree);

  const auto table = [&](int copies) {
    std::string text;
    for (int power = degree; power >= 0; --power) {
      for (int i = 0; i < round_up(support_ * copies, lanes); ++i) {
        const double factor = i / copies < support_ ? static_cast<double>(cells[i / copies][power]) : 0;
        text += is_double ? fmt::format("{:a},", factor) : fmt::format("{:a}f,", static_cast<float>(factor));
      }
    }
    return text;
  };
  return {{"SUPPORT", support_},
          {"DEGREE", degree},
          {"SINGLE_COEFFICIENTS", table(1)},
          {"PAIRED_COEFFICIENTS", table(2)}};
}

double GriddingScheme::tiles_a_sample() const { return std::pow(1 + (kernel.support() - 1.) / tile, 2); }

GriddingScheme choose_scheme(const Device& device, bool is_double, const SkyGrid& sky,
                             const GridderOptions& options) {
  const Index farthest_x = sky.width / 2;
  const Index farthest_y = sky.height / 2;
  const double depth = std::max(
      depth_at(static_cast<double>(farthest_x) * sky.pixel_l, static_cast<double>(farthest_y) * sky.pixel_m),
      1e-30);
  const double w_term = options.ignores_w ? 0 : 2 * pi * options.max_w * depth;
  const bool has_planes = w_term > options.epsilon / 2;
  const double allowed = 0.95 * std::sqrt(std::pow(options.epsilon, 2) - (has_planes ? 0 : w_term * w_term));
  // Equal samples' rounding errors add up within a chunk, so long ones are for lax accuracy alone.
  const bool is_simd = device.vector_bytes > 0;
  const int chunk = is_simd && (is_double || options.epsilon >= 1e-4) ? 4096 : 512;
  const int tile = !is_simd                                                            ? 16
                   : is_double || chunk < 4096 || device.local_memory_bytes < 64 << 10 ? 32
                                                                                       : 64;

  std::optional<GriddingScheme> best;
  double least_cost = INFINITY;
  int support = least_support;
  for (int thirty_seconds = 80; thirty_seconds >= 38; --thirty_seconds) {
    const double oversampling = thirty_seconds / 32.;
    const double planes_per_w = oversampling * depth;
    // The device's exact product may be a little larger than this one.
    const double first_planes = has_planes ? std::floor(options.max_w * planes_per_w * (1 + 1e-12)) + 1 : 1;
    GriddingScheme scheme{{support, oversampling},
                          tile,
                          chunk,
                          grid_side(sky.height, oversampling, tile),
                          grid_side(sky.width, oversampling, tile),
                          depth,
                          planes_per_w,
                          has_planes};
    const Index tiles = scheme.height / tile * (scheme.width / tile);
    if (first_planes > most_planes || first_planes * static_cast<double>(tiles) > most_keys) continue;
    scheme.first_planes = static_cast<Index>(first_planes);
    // Less oversampling never needs less support.
    while (support < most_support && 1.4 * scheme.kernel.aliasing() > allowed)
      scheme.kernel = {++support, oversampling};
    for (int wider = support; wider <= std::min(support + 1, most_support); ++wider) {
      scheme.kernel = {wider, oversampling};
      if (expected_error(scheme, is_double) > allowed) continue;
      if (const double cost = expected_cost(device, is_double, scheme, sky, options.max_samples);
          cost < least_cost) {
        least_cost = cost;
        best = scheme;
      }
      break;
    }
  }
  if (!best) {
    fail(
        "gridder: |w| up to {:.4g} across this field needs too many planes, about {:.3g}; make the image or "
        "its pixels smaller",
        options.max_w, 2 * options.max_w * depth);
  }
  return *best;
}

}  // namespace clkit::radio
