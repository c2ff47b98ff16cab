#pragma once

#include "clkit/ops/box_filter.hpp"
#include "clkit/ops/power_spectrum.hpp"
#include "support/catch.hpp"
#include "support/dft.hpp"

// The definitions of the box filters and the power spectrum, in long double on the full grid.
namespace clkit::test {

/// Tests that run transforms share this box, and with it their compiled kernels.
inline PeriodicBox small_box() { return {{9, 10, 12}, {31, 20, 47}}; }

/// |k| of every mode, in row-major order.
inline std::vector<long double> wavenumbers(const PeriodicBox& box) {
  std::vector<long double> result(element_count(box.shape));
  for (Index flat = 0; flat < std::ssize(result); ++flat) {
    Index rest = flat;
    for (int axis = box.rank() - 1; axis >= 0; rest /= box.shape[axis--]) {
      const Index bin = std::min(rest % box.shape[axis], box.shape[axis] - rest % box.shape[axis]);
      result[flat] = std::hypot(result[flat], 2 * std::numbers::pi_v<long double> * bin / box.lengths[axis]);
    }
  }
  return result;
}

inline long double gain(Window window, long double x) {
  if (window == Window::sharp_k) return 0.413566994L * x <= 1 ? 1 : 0;
  if (window == Window::gaussian) return std::exp(-std::pow(0.643L * x, 2) / 2);
  return x == 0 ? 1 : 3 * std::sph_bessel(1, x) / x;
}

inline std::vector<Exact> windowed(std::vector<Exact> spectrum, const PeriodicBox& box, Window window,
                                   double radius) {
  const std::vector<long double> k = wavenumbers(box);
  for (std::size_t i = 0; i < k.size(); ++i) spectrum[i] *= gain(window, k[i] * radius);
  return spectrum;
}

template <class T>
std::vector<Exact> filtered(const std::vector<T>& field, const PeriodicBox& box, Window window,
                            double radius) {
  return dft(windowed(dft(field, box.shape, {}, -1), box, window, radius), box.shape, {}, 1);
}

/// Checks `bins` against the field's spectrum. No mode may lie on an edge.
template <class T>
void check_bins(const std::vector<PowerBin>& bins, const std::vector<T>& field, const PeriodicBox& box,
                const std::vector<double>& edges, double tolerance) {
  constexpr double pi = std::numbers::pi;
  const std::vector<Exact> spectrum = dft(field, box.shape, {}, -1);
  const std::vector<long double> k = wavenumbers(box);
  REQUIRE(bins.size() + 1 == edges.size());
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    Index count = 0;
    long double k_sum = 0;
    long double power_sum = 0;
    long double delta_sum = 0;
    for (std::size_t i = 1; i < k.size(); ++i) {
      if (k[i] < edges[bin] || k[i] >= edges[bin + 1]) continue;
      const long double power = box.volume() * std::norm(spectrum[i]) / k.size() / k.size();
      ++count;
      k_sum += k[i];
      power_sum += power;
      delta_sum += power * std::pow(k[i], box.rank()) / std::array{pi, 2 * pi, 2 * pi * pi}[box.rank() - 1];
    }
    const auto is_mean_of = [&](double mean, long double sum) {
      return count == 0 ? std::isnan(mean) : std::abs(mean * count / sum - 1) < tolerance;
    };
    CAPTURE(bin, bins[bin].k, bins[bin].power, power_sum / count);
    CHECK(bins[bin].count == count);
    CHECK(is_mean_of(bins[bin].k, k_sum));
    CHECK(is_mean_of(bins[bin].power, power_sum));
    CHECK(is_mean_of(bins[bin].delta_squared, delta_sum));
  }
}

}  // namespace clkit::test
