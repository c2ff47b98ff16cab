#include <cmath>
#include <numbers>

#include "clkit/cosmo/ionization.hpp"
#include "support/catch.hpp"

using namespace clkit;
using namespace clkit::cosmo;
using std::numbers::pi;

namespace {

double deviation(double actual, double expected) { return std::abs(actual / expected - 1); }

/// Its series converges for |x| < 1.
double hypergeometric(double a, double b, double c, double x) {
  double sum = 0;
  double term = 1;
  for (int n = 0; n < 400; ++n) {
    sum += term;
    term *= (a + n) * (b + n) / (c + n) / (n + 1) * x;
  }
  return sum;
}

}  // namespace

TEST_CASE("the default cosmology has its published values") {
  const Cosmology cosmology;
  CHECK(deviation(cosmology.growth(1), 0.606754) < 1e-6);
  CHECK(deviation(cosmology.growth(10), 0.115360) < 5e-6);
  CHECK(deviation(cosmology.growth(300), 0.00421707) < 2e-6);
  CHECK(deviation(cosmology.growth_rate(0), 0.527103) < 1e-6);
  CHECK(deviation(cosmology.hubble(0), 67.3) < 1e-15);
  const double mass = cosmology.virial_mass(10, 1e4, 0.6);
  CHECK(deviation(mass, 8.2329e7) < 1e-5);
  CHECK(deviation(cosmology.radius_of(mass), 0.07918) < 1e-4);
  CHECK(deviation(cosmology.brightness(10), 27.846) < 2e-5);
}

TEST_CASE("growth follows its closed form") {
  for (const double matter : {0.1, 0.315, 1.}) {
    // 2F1(1/3, 1; 11/6; x), after Pfaff's transformation.
    const auto mode = [&](double a) {
      const double x = -a * a * a * (1 - matter) / matter;
      return a * hypergeometric(1. / 3, 5. / 6, 11. / 6, x / (x - 1)) / std::cbrt(1 - x);
    };
    for (const double z : {0.3, 7., 1000.}) {
      const Cosmology cosmology{.omega_m = matter};
      const double a = 1 / (1 + z);
      CHECK(deviation(cosmology.growth(z), mode(a) / mode(1)) < 1e-12);
      CHECK(deviation(cosmology.growth_rate(z),
                      std::log(mode(a * 1.0001) / mode(a / 1.0001)) / (2 * std::log(1.0001))) < 1e-8);
    }
  }
}

TEST_CASE("a power law is interpolated exactly, and has its known variance") {
  const LinearSpectrum spectrum{{1e-12, 0.3, 1e8}, {5e24, 5 / 0.09, 5e-16}};
  for (const double k : {1e-12, 0.01, 0.3, 77.}) CHECK(deviation(spectrum(k), 5 / (k * k)) < 1e-13);
  for (const double radius : {0.05, 30.})
    CHECK(deviation(std::pow(spectrum.sigma(radius), 2), 3 * 5 / (10 * pi * radius)) < 1e-9);
  CHECK(deviation(spectrum.normalized(0.8, 0.7).sigma(8 / 0.7), 0.8) < 1e-13);
}

TEST_CASE("the built-in spectrum is that of Eisenstein and Hu") {
  // Transfer functions from Colossus 1.4's eisenstein98_zb.
  const std::vector<std::pair<double, double>> transfers{{0.001, 0.984608415}, {0.01, 0.68660244},
                                                         {0.1, 0.0832075785},  {1, 0.00248482804},
                                                         {10, 4.49261835e-05}, {1000, 8.59002228e-09}};
  const LinearSpectrum spectrum = LinearSpectrum::eisenstein_hu({});
  const auto amplitude = [&](double k, double transfer) {
    return spectrum(k) / std::pow(k, 0.96) / (transfer * transfer);
  };
  for (const auto& [k, transfer] : transfers)
    CHECK(deviation(amplitude(k, transfer), amplitude(transfers[0].first, transfers[0].second)) < 1e-6);
  CHECK(deviation(spectrum(0.1), 10829.2) < 1e-3);
  CHECK(deviation(spectrum.sigma(8 / 0.673), 0.829) < 1e-12);
}

TEST_CASE("a table is never extrapolated") {
  const LinearSpectrum spectrum{{0.05, 10}, {100, 1}};
  CHECK_THROWS_WITH(spectrum(11), mentions("outside"));
  CHECK_THROWS_WITH(spectrum.sigma(0.08), mentions("better 1250"));
  CHECK_THROWS_WITH(spectrum.require_box(128, 16), mentions("needs 0.0490874 to 0.680175"));
  CHECK_THROWS_WITH(spectrum.require_box(100, 184), mentions("to 10.0122"));
  CHECK_NOTHROW(spectrum.require_box(100, 183));
  CHECK_THROWS_WITH(LinearSpectrum({1, 1}, {1, 1}), mentions("must rise"));
  CHECK_THROWS_WITH(LinearSpectrum({1, 2}, {1, 0}), mentions("P in row 2"));
}

TEST_CASE("radii fall by their ratio and end at the last") {
  const Collapse collapse{0.1, 1.686, 6, [](double radius) { return 2 / radius; }, 0.01};
  const auto radii = [&](double length, Index cells, const IonizationOptions& options) {
    return ExcursionSet{length, cells, collapse, options}.radii;
  };
  CHECK(radii(100, 100, {.largest_radius = 8, .radius_ratio = 2}) ==
        std::vector{8., 4., 2., 1., 0.620350491});
  CHECK(radii(100, 1000, {.largest_radius = 2, .radius_ratio = 2}) == std::vector{2., 1., 0.5});
  CHECK(radii(10, 10, {}).front() == 0.620350491 * 10);
  CHECK_THROWS_WITH(radii(100, 100, {.radius_ratio = 1}), mentions("above 1"));
  CHECK_THROWS_WITH(radii(100, 100, {.radius_ratio = 1 + 1e-9}), mentions("more than 10000"));
  CHECK_THROWS_WITH(radii(1000, 10, {}), mentions("is below the smallest"));
  CHECK_THROWS_WITH(radii(100, 1000, {.smallest_radius = 0.3}), mentions("does not outweigh"));
}

TEST_CASE("a coarse grid divides the fine one") {
  CHECK(coarsening(12, 4) == 3);
  for (const Index coarse : {5, 0, -4}) CHECK_THROWS_WITH(coarsening(12, coarse), mentions("must divide"));
}
