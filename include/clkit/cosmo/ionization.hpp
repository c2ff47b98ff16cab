#pragma once

#include <functional>
#include <memory>

#include "clkit/cosmo/background.hpp"
#include "clkit/ops/box_filter.hpp"
#include "clkit/ops/power_spectrum.hpp"

// Excursion-set ionisation, and the 21-cm signal of the gas that it leaves neutral.
namespace clkit::cosmo {

inline constexpr double usual_threshold = 1.686;

/// What decides the share of matter in sources at one redshift. Any field may be replaced.
struct Collapse {
  double growth;
  double threshold;                     ///< delta_c.
  double sigma_min;                     ///< At z = 0, for the lightest source.
  std::function<double(double)> sigma;  ///< At z = 0, for a radius.
  double mean_fraction;

  /// With Press and Schechter's mean. Throws if the table stops too soon for this mass.
  static Collapse of(const Cosmology& cosmology, const LinearSpectrum& spectrum, double z,
                     double minimum_mass, double threshold = usual_threshold);
};

enum class Marking {
  centre,  ///< A ball with enough sources ionises its central cell.
  sphere,  ///< It ionises all its cells.
};

struct IonizationOptions {
  double efficiency = 40;
  double largest_radius = 30;    ///< No more than that of the ball with the box's volume is used.
  double smallest_radius = 0.5;  ///< No less than that of the ball with a cell's volume is used.
  double radius_ratio = 1.1;
  Window window = Window::sharp_k;
  Marking marking = Marking::centre;
  /// A linear density is neither raised to -1, nor are its collapsed fractions scaled to their mean.
  bool is_linear = false;
};

/// A checked model for one grid.
struct ExcursionSet {
  ExcursionSet(double box_length, Index box_cells, Collapse sources, const IonizationOptions& settings = {});

  double length;
  Index cells;
  Collapse collapse;
  IonizationOptions options;
  std::vector<double> radii;   ///< From the largest down.
  std::vector<double> sigmas;  ///< One for each.
};

/// From the density contrast to the neutral fraction, for boxes that fit on the device. If any input is not
/// finite, no output is. T is float or double.
template <class T>
class Ionization {
 public:
  Ionization(Queue& queue, const ExcursionSet& model);
  Ionization(Ionization&&) noexcept;
  Ionization& operator=(Ionization&&) noexcept;
  ~Ionization();

  /// Both are contiguous, and must not overlap.
  void operator()(Queue& queue, const View<const T>& density, const View<T>& neutral);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

/// Bins for the temperature's power spectrum: from the lowest wavenumber, by factors of 1.5, until past the
/// highest.
std::vector<double> brightness_edges(double length, Index cells);

/// Turns the spectrum of a field into that of field / mean - 1. Throws if the mean is 0.
void make_dimensionless(std::vector<PowerBin>& bins, double mean);

}  // namespace clkit::cosmo
