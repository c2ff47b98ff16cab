#pragma once

#include <cstdint>

#include "clkit/cosmo/ionization.hpp"
#include "clkit/cosmo/zeldovich.hpp"
#include "clkit/stream/box.hpp"

// Density fields in a periodic cube, `length` Mpc a side. The ports' shapes give the grids: a coarse one's
// side divides the fine one's, and a vector field has its three components along a first axis. Each job works
// in slabs if need be, in the precision of `options`, and keeps its inputs. Those that transform their input
// throw NotFinite if it holds NaN or infinity.
namespace clkit::stream {

/// A contiguous device array as a job's input or output.
template <class T>
Port on_device(const View<T>& view) {
  if (!view.layout().is_contiguous()) throw Error("a port's array must be contiguous");
  return {
      .shape = view.shape(), .type = io::stored_type_of<std::remove_const_t<T>>(), .on_device = view.raw()};
}

/// A Gaussian field with this spectrum: the linear density contrast, extrapolated to z = 0. It depends on the
/// seed and the grid alone, not on the device or the slabs.
Usage initial_conditions(Queue& queue, double length, const cosmo::LinearSpectrum& spectrum,
                         std::uint64_t seed, const Port& density, const PipelineOptions& options = {});
/// The same from the caller's unit normal deviates.
Usage initial_conditions(Queue& queue, double length, const cosmo::LinearSpectrum& spectrum,
                         const Port& noise, const Port& density, const PipelineOptions& options = {});

/// `factor` times the field's means over balls of a coarse cell's volume, around every f-th fine cell. On one
/// grid nothing is smoothed. With D(z) as the factor this is linear evolution.
Usage subsample(Queue& queue, double factor, const Port& fine, const Port& coarse,
                const PipelineOptions& options = {});

/// `factor` times the potential flow whose divergence is minus the density contrast, subsampled likewise. For
/// initial conditions and 1 it is the displacement in Mpc per unit of growth; for an evolved field and
/// growth_rate(z) * hubble(z), the comoving velocity in km/s.
Usage displacement(Queue& queue, double length, double factor, const Port& density, const Port& vectors,
                   const PipelineOptions& options = {});

/// Moves a particle from each fine cell, and gives their density contrast on the coarse grid. Masses are
/// added as integers, so their order does not show in the result.
Usage evolve(Queue& queue, double length, const cosmo::Zeldovich& motion, const Port& initial,
             const Port& density, const PipelineOptions& options = {});

struct NeutralMeans {
  double by_volume = 0;
  double by_mass = 0;
};

/// cosmo::Ionization for a box of any size.
Usage ionize(Queue& queue, const cosmo::ExcursionSet& model, const Port& density, const Port& neutral,
             NeutralMeans& means, const PipelineOptions& options = {});

/// scale * neutral * (1 + density), and its mean. The scale is Cosmology::brightness(z).
Usage brightness_temperature(Queue& queue, double scale, const Port& neutral, const Port& density,
                             const Port& temperature, double& mean, const PipelineOptions& options = {});

}  // namespace clkit::stream
