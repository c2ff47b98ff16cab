#pragma once

#include <cstdint>
#include <memory>

#include "clkit/radio/samples.hpp"
#include "clkit/runtime/queue.hpp"

namespace clkit {

enum class Weighting { natural, uniform, briggs };

/// Of polarisation 0, for statistical weights of 1 / variance.
struct ImageNoise {
  double rms = 0;         ///< Expected in the dirty image, in the units of the visibilities.
  double normalised = 0;  ///< Its ratio to that of natural weighting: 1 or more.
};

/// Imaging weights, from a grid of the statistical weights in each uv cell. The grid is [polarisation, v, u]
/// with the image's shape, cells of 1 / (width * pixel_l) by 1 / (height * pixel_m), and cell (0, 0) at
/// [height / 2, width / 2]. Call grid_weights() on every block, density_weights() once, then apply() on every
/// block. Weights are [sample, polarisation], and are skipped as those of Visibilities are. T is float or
/// double.
template <class T>
class ImagingWeights {
 public:
  ImagingWeights(Queue& queue, const SkyGrid& sky);
  ImagingWeights(ImagingWeights&&) noexcept;
  ImagingWeights& operator=(ImagingWeights&&) noexcept;
  ~ImagingWeights();

  /// Adds each weight to its nearest cell and to the opposite one. Waits, and throws if a weight is negative
  /// or a sample lies outside the grid, which means that the pixels are too coarse; the grid is then as
  /// before.
  void grid_weights(Queue& queue, const Baselines& uvw, const View<const T>& weights);
  /// Adds each weight once, to the signed cell (u, v) in its row of `cells`.
  void grid_weights(Queue& queue, const View<const std::int32_t>& cells, const View<const T>& weights);

  /// The sums so far.
  [[nodiscard]] View<const T> sums() const;

  /// Waits for the sum of squares over the sum, of the cells of polarisation 0. Throws if they are all 0.
  double mean_weight(Queue& queue);

  /// Works out each cell's factor, and waits for the noise that results. Briggs weighting is close to uniform
  /// at a robustness of -2, and to natural at 2.
  ImageNoise density_weights(Queue& queue, Weighting scheme, double robustness = 0);
  /// The factors that density_weights() found: 0 in empty cells.
  [[nodiscard]] View<const T> densities() const;

  /// Sets `imaging_weights`, which may be `weights`, to each weight times its cell's factor.
  void apply(Queue& queue, const Baselines& uvw, const View<const T>& weights,
             const View<T>& imaging_weights);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
