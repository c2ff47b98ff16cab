#include "clkit/radio/direct_prediction.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/instantiate.hpp"
#include "radio/sample_list.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

constexpr std::string_view operation = "direct prediction";

/// l, m and n - 1.
template <class T>
std::array<double, 3> checked_cosines(const PointSource& source, std::size_t number, int polarisations) {
  if (!(source.l * source.l + source.m * source.m <= 1))
    fail("{}: source {} at l = {}, m = {} is not on the sky", operation, number, source.l, source.m);
  if (std::ssize(source.flux) != polarisations)
    fail("{}: source {} has {} fluxes for {} polarisations", operation, number, source.flux.size(),
         polarisations);
  for (const double flux : source.flux) {
    if (!std::isfinite(static_cast<T>(flux))) fail("{}: source {} has a flux of {}", operation, number, flux);
  }
  return {source.l, source.m, -radio::depth_at(source.l, source.m)};
}

}  // namespace

PointSource source_at(const SkyPosition& position, const SkyPosition& phase_centre,
                      std::vector<double> flux) {
  const double ra = position.ra - phase_centre.ra;
  const double dec = position.dec - phase_centre.dec;
  // Written in differences, which keep their precision next to the phase centre.
  const double bend = 2 * std::cos(position.dec) * std::pow(std::sin(ra / 2), 2);
  if (!(std::cos(dec) - bend * std::cos(phase_centre.dec) >= 0)) {
    fail("{}: a source at ({}, {}) radians is not within 90 degrees of the phase centre", operation,
         position.ra, position.dec);
  }
  return {std::cos(position.dec) * std::sin(ra), std::sin(dec) + bend * std::sin(phase_centre.dec),
          std::move(flux)};
}

template <class T>
struct DirectPrediction<T>::Plan {
  void operator()(Queue& queue, const Baselines& uvw, const View<std::complex<T>>& values,
                  const View<const T>& weights, bool subtracts) {
    const Index samples = radio::require_baselines(operation, uvw);
    radio::require_per_sample(operation, "values", values.raw(), samples, polarisations);
    radio::require_per_sample(operation, "weights", weights.raw(), samples, polarisations, true);
    require_separate(operation, uvw.raw(), values.raw());
    kernel(queue, {.items = {ceil_div(samples, queue.device().lanes<T>())}}, uvw, values, weights, subtracts,
           scales, static_cast<cl_int>(cosines.extent(0)), cosines.native(), terms.native());
  }

  int polarisations = 1;
  cl_double4 scales{};
  Array<cl_long> cosines;
  Array<T> terms;
  Kernel<Baselines, View<std::complex<T>>, View<const T>, cl_int, cl_double4, cl_int, cl_mem, cl_mem> kernel;
};

template <class T>
DirectPrediction<T>::DirectPrediction(Queue& queue, const std::vector<PointSource>& sources,
                                      int polarisations)
    : plan_(std::make_unique<Plan>()) {
  radio::require_polarisations(operation, polarisations);
  std::vector<std::array<double, 3>> exact(sources.size());
  std::array<double, 3> largest{1e-100, 1e-100, 1e-100};
  for (std::size_t i = 0; i < sources.size(); ++i) {
    exact[i] = checked_cosines<T>(sources[i], i, polarisations);
    for (int axis = 0; axis < 3; ++axis) largest[axis] = std::max(largest[axis], std::abs(exact[i][axis]));
  }
  // Powers of two: see radio/direct_prediction.cl.
  for (int axis = 0; axis < 3; ++axis) plan_->scales.s[axis] = std::ldexp(64, std::ilogb(largest[axis]));

  std::vector<cl_long> cosines;
  std::vector<T> terms;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    for (int axis = 0; axis < 3; ++axis) {
      const double scaled = exact[i][axis] / plan_->scales.s[axis];
      cosines.push_back(std::llround(scaled * 0x1p64));
      terms.push_back(static_cast<T>(scaled));
    }
    for (const double flux : sources[i].flux) terms.push_back(static_cast<T>(flux));
  }
  const Device& device = queue.device();
  plan_->polarisations = polarisations;
  plan_->cosines = queue.upload(cosines, {std::ssize(sources), 3});
  plan_->terms = queue.upload(terms, {std::ssize(terms)});
  plan_->kernel = {queue.context(),
                   {embedded("radio/direct_prediction.cl"), "predict_sources",
                    lane_defines<T>(device, device.lanes<T>()) + Defines{{"POLARISATIONS", polarisations}}}};
}

template <class T>
void DirectPrediction<T>::predict(Queue& queue, const Baselines& uvw, const View<std::complex<T>>& values) {
  (*plan_)(queue, uvw, values, {}, false);
}

template <class T>
void DirectPrediction<T>::subtract(Queue& queue, const Baselines& uvw, const View<std::complex<T>>& values,
                                   const View<const T>& weights) {
  (*plan_)(queue, uvw, values, weights, true);
}

CLKIT_INSTANTIATE_PLAN(DirectPrediction);

}  // namespace clkit
