#include "clkit/cosmo/ionization.hpp"
#include "job.hpp"

namespace clkit::bench {
namespace {

/// For cells of 1 Mpc, with the scalars of bench/families/ionization.py.
void plan_ionization(Job& job, const Settings& settings) {
  const auto number = [&](const char* name) { return settings.values.at(name).get<double>(); };
  const auto sigma = [slope = number("slope"), at_one = number("sigma_1")](double radius) {
    return at_one * std::pow(radius, slope);
  };
  const cosmo::Collapse collapse{number("growth"), number("threshold"), number("sigma_min"), sigma,
                                 number("mean_fraction")};
  const cosmo::IonizationOptions options{.efficiency = number("efficiency"),
                                         .is_linear = settings.values.at("is_linear")};
  const Index side = job.shape()[0];
  const auto ionize = std::make_shared<cosmo::Ionization<Real>>(
      job.queue, cosmo::ExcursionSet{static_cast<double>(side), side, collapse, options});
  job.enqueue = [&job, ionize](const View<Real>& input) { (*ionize)(job.queue, input, job.output); };
}

const Operations operations{{"ionization", plan_ionization}};

}  // namespace
}  // namespace clkit::bench
