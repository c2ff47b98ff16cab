#pragma once

#include <memory>
#include <vector>

#include "clkit/radio/samples.hpp"
#include "clkit/runtime/queue.hpp"

namespace clkit {

struct GridderOptions {
  static constexpr double least_single_epsilon = 1e-5;
  static constexpr double least_double_epsilon = 1e-12;
  static constexpr double most_epsilon = 0.1;

  /// The most samples in a block. Every block pays for all the FFTs, so make blocks as large as memory
  /// allows.
  Index max_samples = 0;
  /// No |w| may be larger. The w term is left out if it stays below `epsilon` up to there.
  double max_w = 0;
  /// The relative L2 error, within the limits above.
  double epsilon = 1e-4;
  bool ignores_w = false;     ///< Treats every w as 0.
  bool divides_by_n = false;  ///< For pixels that hold brightness, not flux.
};

/// What a Gridder chose for its job.
struct GridderChoice {
  int support = 0;   ///< Of the kernel, in cells.
  Shape grid;        ///< The padded [v, u] grid.
  Index planes = 0;  ///< Of w, at most; 1 if the w term is left out.
};

/// Dirty images and their adjoint, by w-stacking. With phase = u l + v m + w (n - 1),
///
///     dirty(l, m) = sum of weight * Re(value * exp(2 pi i phase)) / sum of weight
///     value(u, v, w) = sum of image(l, m) * exp(-2 pi i phase)
///
/// Pixels with l^2 + m^2 >= 1 are 0 in the first and ignored in the second. Each call with samples waits for
/// the device once, to learn which parts of the grid they reach. T is float or double.
template <class T>
class Gridder {
 public:
  Gridder(Queue& queue, const SkyGrid& sky, const GridderOptions& options);
  Gridder(Gridder&&) noexcept;
  Gridder& operator=(Gridder&&) noexcept;
  ~Gridder();

  [[nodiscard]] GridderChoice choice() const;

  /// Adds a block to the dirty image that the plan holds.
  void add(Queue& queue, const Visibilities<T>& block);
  /// Writes the dirty image of all blocks added since the last call, and returns each polarisation's sum of
  /// weights. Throws if one of those is 0.
  std::vector<double> take(Queue& queue, const View<T>& image);

  /// Sets `values`, which is [sample, polarisation]. Where coordinates are not finite it gets 0.
  void predict(Queue& queue, const View<const T>& image, const Baselines& uvw,
               const View<std::complex<T>>& values);
  /// Subtracts that prediction from `values`.
  void subtract(Queue& queue, const View<const T>& image, const Baselines& uvw,
                const View<std::complex<T>>& values);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
