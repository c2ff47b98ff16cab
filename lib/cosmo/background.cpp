#include "clkit/cosmo/background.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "cosmo/ball.hpp"
#include "runtime/fail.hpp"

namespace clkit::cosmo {
namespace {

using std::numbers::pi;

/// Four-point Gauss-Legendre on equal pieces.
template <class Function>
double integrate(const Function& function, double from, double to, int pieces) {
  constexpr std::array nodes{0.3399810435848563, 0.8611363115940526};
  constexpr std::array weights{0.6521451548625461, 0.3478548451374538};
  const double half = (to - from) / (2 * pieces);
  double sum = 0;
  for (int piece = 0; piece < pieces; ++piece) {
    const double middle = from + (2 * piece + 1) * half;
    for (int i = 0; i < 2; ++i)
      sum += weights[i] * (function(middle - half * nodes[i]) + function(middle + half * nodes[i]));
  }
  return sum * half;
}

/// (H / H0)^2.
double squared_expansion(const Cosmology& cosmology, double z) {
  cosmology.validate();
  if (!(z >= 0 && z <= 1e4)) fail("a redshift must be from 0 to 10000, not {}", z);
  return cosmology.omega_m * std::pow(1 + z, 3) + 1 - cosmology.omega_m;
}

double matter_share(const Cosmology& cosmology, double z) {
  return cosmology.omega_m * std::pow(1 + z, 3) / squared_expansion(cosmology, z);
}

/// Tends to a at early times. The integrand is smooth in the root of a.
double growing_mode(const Cosmology& cosmology, double z) {
  const double matter = cosmology.omega_m;
  const auto integrand = [&](double root) {
    return 2 * std::pow(root, 4) / std::pow(matter + (1 - matter) * std::pow(root, 6), 1.5);
  };
  const double expansion = std::sqrt(squared_expansion(cosmology, z));
  return 2.5 * matter * expansion * integrate(integrand, 0, 1 / std::sqrt(1 + z), 64);
}

}  // namespace

void require_cube(double length, Index cells) {
  if (!(length >= 1e-6 && length <= 1e6)) fail("a box's side must be from 1e-6 to 1e6 Mpc, not {}", length);
  if (cells < 2 || cells > 16384) fail("a box must have 2 to 16384 cells a side, not {}", cells);
}

Index side_of(const Shape& shape) {
  if (shape.size() != 3 || shape != cube(shape[0])) fail("shape {} is not a cube's", to_string(shape));
  require_cube(1, shape[0]);
  return shape[0];
}

Index coarsening(Index fine, Index coarse) {
  if (coarse < 1 || fine % coarse != 0)
    fail("a coarse grid's side must divide the fine one's, {}, and {} does not", fine, coarse);
  return fine / coarse;
}

void Cosmology::validate() const {
  if (!(omega_m >= 0.01 && omega_m <= 1)) fail("Omega_m must be from 0.01 to 1, not {}", omega_m);
  if (!(omega_b >= 0 && omega_b <= omega_m))
    fail("Omega_b must be from 0 to Omega_m, {}, not {}", omega_m, omega_b);
  if (!(h >= 0.1 && h <= 2)) fail("h, which is H0 / (100 km/s/Mpc), must be from 0.1 to 2, not {}", h);
}

double Cosmology::hubble(double z) const { return 100 * h * std::sqrt(squared_expansion(*this, z)); }

double Cosmology::growth(double z) const { return growing_mode(*this, z) / growing_mode(*this, 0); }

double Cosmology::growth_rate(double z) const {
  return matter_share(*this, z) * (2.5 / ((1 + z) * growing_mode(*this, z)) - 1.5);
}

double Cosmology::virial_mass(double z, double temperature, double molecular_weight) const {
  require_positive("the virial temperature", temperature);
  require_positive("the mean molecular weight", molecular_weight);
  const double share = matter_share(*this, z);
  const double overdensity = 18 * pi * pi + 82 * (share - 1) - 39 * std::pow(share - 1, 2);
  return 1e8 / h * std::pow(temperature / 1.98e4 * (0.6 / molecular_weight) * 10 / (1 + z), 1.5) /
         std::sqrt(omega_m * overdensity / (18 * pi * pi * share));
}

double Cosmology::radius_of(double mass) const {
  return std::cbrt(mass / (4 * pi / 3 * 2.775e11 * omega_m * h * h));
}

double Cosmology::brightness(double z) const {
  squared_expansion(*this, z);  // for its checks
  return 27 * (omega_b * h * h / 0.023) * std::sqrt(0.15 / (omega_m * h * h) * (1 + z) / 10);
}

LinearSpectrum::LinearSpectrum(std::vector<double> k, std::vector<double> power)
    : k_(std::move(k)), power_(std::move(power)) {
  if (k_.size() != power_.size() || k_.size() < 2) fail("a P(k) table needs two or more rows of k and P");
  for (std::size_t row = 0; row < k_.size(); ++row) {
    require_positive(fmt::format("k in row {} of the P(k) table", row + 1), k_[row]);
    require_positive(fmt::format("P in row {} of the P(k) table", row + 1), power_[row]);
    if (row == 0) continue;
    if (k_[row] <= k_[row - 1]) fail("k must rise, but in row {} of the P(k) table it does not", row + 1);
    slopes_.push_back((std::log(power_[row]) - std::log(power_[row - 1])) / std::log(k_[row] / k_[row - 1]));
  }
}

LinearSpectrum LinearSpectrum::eisenstein_hu(const Cosmology& cosmology, double n_s, double sigma_8) {
  cosmology.validate();
  if (!(n_s >= 0 && n_s <= 2)) fail("n_s must be from 0 to 2, not {}", n_s);
  // Their equations 26 and 28 to 31.
  const double matter = cosmology.omega_m * cosmology.h * cosmology.h;
  const double baryon_share = cosmology.omega_b / cosmology.omega_m;
  const double horizon =
      44.5 * std::log(9.83 / matter) / std::sqrt(1 + 10 * std::pow(baryon_share * matter, 0.75));
  const double alpha = 1 - 0.328 * std::log(431 * matter) * baryon_share +
                       0.38 * std::log(22.3 * matter) * baryon_share * baryon_share;
  constexpr double theta = 2.7255 / 2.7;
  constexpr int rows_a_decade = 32;
  std::vector<double> k(10 * rows_a_decade + 1);
  std::vector<double> power(k.size());
  for (int row = 0; row < std::ssize(k); ++row) {
    k[row] = std::pow(10., static_cast<double>(row) / rows_a_decade - 5);
    const double shape = matter * (alpha + (1 - alpha) / (1 + std::pow(0.43 * k[row] * horizon, 4)));
    const double q = k[row] * theta * theta / shape;
    const double logarithm = std::log(2 * std::numbers::e + 1.8 * q);
    const double transfer = logarithm / (logarithm + (14.2 + 731 / (1 + 62.5 * q)) * q * q);
    power[row] = std::pow(k[row], n_s) * transfer * transfer;
  }
  return LinearSpectrum{k, power}.normalized(sigma_8, cosmology.h);
}

// Tables that are made to end at a box's limit miss it by their printed digits.
constexpr double table_slack = 1 + 1e-5;

double LinearSpectrum::operator()(double k) const {
  if (!(k * table_slack >= k_.front() && k <= k_.back() * table_slack))
    fail("k = {} is outside the P(k) table, {} to {} per Mpc", k, k_.front(), k_.back());
  const auto row = std::upper_bound(k_.begin() + 1, k_.end() - 1, k) - k_.begin() - 1;
  return power_[row] * std::pow(k / k_[row], slopes_[row]);
}

double LinearSpectrum::sigma(double radius) const {
  require_positive("a radius", radius);
  // For a matter spectrum, less than 1e-6 of the variance lies beyond this.
  constexpr double least_reach = 50;
  if (k_.back() * radius < least_reach) {
    fail(
        "the P(k) table ends at k = {:.4g} per Mpc, but the variance in balls of {:.4g} Mpc needs it up to "
        "{:.4g} at least, and better {:.4g}; compute it further, with transfer_kmax in CAMB or P_k_max_1/Mpc "
        "in CLASS",
        k_.back(), radius, 1.001 * least_reach / radius, 2 * least_reach / radius);
  }
  // Further out, the window's oscillations are averaged over.
  constexpr double last_resolved = 64 * pi;
  double variance = 0;
  for (std::size_t row = 0; row + 1 < k_.size(); ++row) {
    const double end = k_[row + 1] * radius;
    for (double x = k_[row] * radius; x < end;) {
      const bool is_resolved = x < last_resolved;
      const double next = std::min({end, 1.25 * x, is_resolved ? std::min(x + 1, last_resolved) : end});
      const auto integrand = [&](double at) {
        const double window =
            is_resolved ? std::pow(ball_window(at), 2) : 4.5 * (1 + at * at) / std::pow(at, 6);
        return at * at * std::pow(at / (k_[row] * radius), slopes_[row]) * window;
      };
      variance += power_[row] * integrate(integrand, x, next, 1);
      if (next <= x) break;  // among denormals
      x = next;
    }
  }
  return std::sqrt(variance / (2 * pi * pi * std::pow(radius, 3)));
}

LinearSpectrum LinearSpectrum::normalized(double sigma_8, double h) const {
  require_positive("sigma_8", sigma_8);
  const double factor = std::pow(sigma_8 / sigma(8 / h), 2);
  std::vector<double> power = power_;
  for (double& value : power) value *= factor;
  return {k_, power};
}

void LinearSpectrum::require_box(double length, Index cells) const {
  require_cube(length, cells);
  const double lowest = 2 * pi / length;
  const double highest = std::sqrt(3) * pi * static_cast<double>(cells) / length;
  if (lowest * table_slack >= k_.front() && highest <= k_.back() * table_slack) return;
  fail(
      "the P(k) table covers k = {:.6g} to {:.6g} per Mpc, but a box of {} Mpc and {} cells a side needs "
      "{:.6g} to {:.6g}",
      k_.front(), k_.back(), length, cells, lowest, highest);
}

}  // namespace clkit::cosmo
