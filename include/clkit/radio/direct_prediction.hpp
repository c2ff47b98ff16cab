#pragma once

#include <memory>
#include <vector>

#include "clkit/radio/samples.hpp"
#include "clkit/runtime/queue.hpp"

namespace clkit {

struct PointSource {
  double l = 0;
  double m = 0;
  std::vector<double> flux;  ///< One for each polarisation.
};

/// Right ascension and declination in radians.
struct SkyPosition {
  double ra = 0;
  double dec = 0;
};

/// Throws if `position` is more than 90 degrees from the phase centre.
PointSource source_at(const SkyPosition& position, const SkyPosition& phase_centre, std::vector<double> flux);

/// The visibilities of point sources: the sum of flux * exp(-2 pi i (u l + v m + w (n - 1))). Phases are
/// formed in 64-bit integers, so long baselines lose no accuracy on any device. T is float or double.
template <class T>
class DirectPrediction {
 public:
  /// Throws if a source has l^2 + m^2 > 1, or a number that is not finite.
  DirectPrediction(Queue& queue, const std::vector<PointSource>& sources, int polarisations = 1);
  DirectPrediction(DirectPrediction&&) noexcept;
  DirectPrediction& operator=(DirectPrediction&&) noexcept;
  ~DirectPrediction();

  /// Sets `values`, which is [sample, polarisation]. Where coordinates are not finite it gets 0.
  void predict(Queue& queue, const Baselines& uvw, const View<std::complex<T>>& values);
  /// Subtracts that prediction from `values`. For values stored already multiplied by their weights, pass
  /// those.
  void subtract(Queue& queue, const Baselines& uvw, const View<std::complex<T>>& values,
                const View<const T>& weights = {});

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
