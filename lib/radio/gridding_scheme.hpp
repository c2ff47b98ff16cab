#pragma once

#include <string>

#include "clkit/radio/gridder.hpp"
#include "clkit/runtime/source.hpp"

namespace clkit::radio {

/// Kaiser and Bessel's window, shaped for a grid that is `oversampling` times the image.
class GriddingKernel {
 public:
  GriddingKernel(int support, double oversampling);

  [[nodiscard]] int support() const { return support_; }
  [[nodiscard]] double beta() const { return beta_; }
  /// Of the image's edge, in turns a cell.
  [[nodiscard]] double edge_frequency() const { return 0.5 / oversampling_; }

  /// About 1 at frequency 0.
  [[nodiscard]] double transform(double frequency) const;
  /// The relative error along one axis, at the worst place in the image.
  [[nodiscard]] double aliasing() const;

  /// The defines of radio/tile_work.cl: polynomials close enough for a relative error of `epsilon`.
  [[nodiscard]] Defines polynomials(double epsilon, int lanes, bool is_double) const;

 private:
  [[nodiscard]] long double value(long double cells) const;

  int support_;
  double oversampling_;
  double beta_;
};

/// The kernel, grid and planes that meet a job's accuracy at the least estimated cost.
struct GriddingScheme {
  GriddingKernel kernel;
  int tile = 0;   ///< The side of the squares of cells that work-groups own. It divides the grid's sides.
  int chunk = 0;  ///< The entries of a crowded tile that one work-group takes.
  Index height = 0;
  Index width = 0;
  double depth = 0;         ///< The largest 1 - n in the image. Planes leave half of it to the samples.
  double planes_per_w = 0;  ///< Also set without the w term, as the unit of phases.
  bool has_planes = false;
  Index first_planes = 1;  ///< The planes on which a sample's kernel can start.

  [[nodiscard]] int plane_support() const { return has_planes ? kernel.support() : 1; }
  [[nodiscard]] Index planes() const { return first_planes + plane_support() - 1; }
  /// The w of a plane, in halves of the step between two.
  [[nodiscard]] Index half_steps(Index plane) const {
    return has_planes ? 2 * plane + 2 - kernel.support() : 0;
  }
  /// The tiles that a sample's kernel reaches, on average.
  [[nodiscard]] double tiles_a_sample() const;
};

GriddingScheme choose_scheme(const Device& device, bool is_double, const SkyGrid& sky,
                             const GridderOptions& options);

}  // namespace clkit::radio
