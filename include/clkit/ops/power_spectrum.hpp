#pragma once

#include <complex>
#include <memory>
#include <optional>

#include "clkit/fft/engine.hpp"
#include "clkit/ops/periodic_box.hpp"
#include "clkit/runtime/queue.hpp"

namespace clkit {

/// The modes of the full grid with k_low <= |k| < k_high, the mean left out. Membership is decided in
/// float64 on any device, and a mode within rounding errors of an edge counts as on it. The means of an
/// empty bin are NaN.
struct PowerBin {
  double k_low = 0;
  double k_high = 0;
  Index count = 0;
  double k = 0;
  double power = 0;  ///< The mean of V |X|^2 / N^2, for N samples in a volume V.
  /// The mean variance per e-fold of k: k^3 P / (2 pi^2), or on two axes k^2 P / (2 pi), on one k P / pi.
  double delta_squared = 0;
};

struct BinOptions {
  /// Default: bins as wide as the lowest wavenumber, or as many times that as keeps them to 1024; if
  /// logarithmic, ten a decade.
  std::optional<Index> count = {};
  std::optional<double> k_min = {};  ///< Default: half the lowest wavenumber.
  std::optional<double> k_max = {};  ///< Default: the lowest Nyquist wavenumber of any axis, plus that half.
  bool logarithmic = false;
};

std::vector<double> bin_edges(const PeriodicBox& box, const BinOptions& options = {});

/// Throws unless there are two or more, finite, not negative and rising.
void require_bin_edges(const std::vector<double>& edges);

/// The binned power spectrum of a periodic field. If any input is not finite, no power is. T is float or
/// double.
template <class T>
class PowerSpectrum {
 public:
  PowerSpectrum(Queue& queue, const PeriodicBox& box, const std::vector<double>& edges,
                FftEngine engine = FftEngine::fused);
  PowerSpectrum(PowerSpectrum&&) noexcept;
  PowerSpectrum& operator=(PowerSpectrum&&) noexcept;
  ~PowerSpectrum();

  /// Waits for the result.
  std::vector<PowerBin> operator()(Queue& queue, const View<const T>& field);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

/// The step after the transform, for a half spectrum made with FftNorm::forward, whole or block by block.
template <class T>
class PowerBinning {
 public:
  /// `block_shape` is that of the usual block; it affects only speed and memory.
  PowerBinning(Queue& queue, const PeriodicBox& box, const std::vector<double>& edges,
               const Shape& block_shape);
  PowerBinning(PowerBinning&&) noexcept;
  PowerBinning& operator=(PowerBinning&&) noexcept;
  ~PowerBinning();

  /// `corner` is the index of the block's first bin.
  void add(Queue& queue, const View<const std::complex<T>>& block, const Shape& corner = {});
  /// Waits for the bins of all blocks added since the last call.
  std::vector<PowerBin> take(Queue& queue);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
