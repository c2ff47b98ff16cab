#pragma once

#include <vector>

#include "clkit/shape.hpp"

// Semi-numerical 21-cm cosmology. Lengths are comoving Mpc and masses solar, without factors of h.
namespace clkit::cosmo {

/// Throws unless the length and the cells along it are within the limits.
void require_cube(double length, Index cells);
/// The side of a cube's shape; throws for any other.
Index side_of(const Shape& shape);

/// How many fine cells lie along a coarse one; throws unless that is a whole number.
Index coarsening(Index fine, Index coarse);

/// A flat universe of matter and a cosmological constant. The functions of z throw unless it is valid.
struct Cosmology {
  double omega_m = 0.315;
  double omega_b = 0.0487;
  double h = 0.673;

  void validate() const;

  /// H(z), in km/s/Mpc.
  [[nodiscard]] double hubble(double z) const;
  /// D(z), which is 1 today.
  [[nodiscard]] double growth(double z) const;
  /// d ln D / d ln a.
  [[nodiscard]] double growth_rate(double z) const;
  /// Of a halo with this virial temperature, in K (Barkana & Loeb 2001).
  [[nodiscard]] double virial_mass(double z, double temperature, double molecular_weight) const;
  /// Of a ball at the mean density.
  [[nodiscard]] double radius_of(double mass) const;
  /// Of neutral gas at the mean density, in mK.
  [[nodiscard]] double brightness(double z) const;
};

inline constexpr double usual_n_s = 0.96;
inline constexpr double usual_sigma_8 = 0.829;

/// The linear matter power spectrum at z = 0, interpolated in (ln k, ln P) and never extrapolated.
class LinearSpectrum {
 public:
  /// k in 1/Mpc must rise, and P in Mpc^3 be positive.
  LinearSpectrum(std::vector<double> k, std::vector<double> power);
  /// The fit without acoustic oscillations of Eisenstein & Hu (1998), from 1e-5 to 1e5 per Mpc.
  static LinearSpectrum eisenstein_hu(const Cosmology& cosmology, double n_s = usual_n_s,
                                      double sigma_8 = usual_sigma_8);

  [[nodiscard]] const std::vector<double>& k() const { return k_; }
  [[nodiscard]] const std::vector<double>& power() const { return power_; }
  [[nodiscard]] double operator()(double k) const;

  /// The standard deviation of the density contrast in balls. Throws if the table stops too soon for it.
  [[nodiscard]] double sigma(double radius) const;
  /// Rescaled so that sigma(8 / h) has this value.
  [[nodiscard]] LinearSpectrum normalized(double sigma_8, double h) const;
  /// Throws, naming the range needed, unless the table holds every mode of this cube.
  void require_box(double length, Index cells) const;

 private:
  std::vector<double> k_;
  std::vector<double> power_;
  std::vector<double> slopes_;
};

}  // namespace clkit::cosmo
