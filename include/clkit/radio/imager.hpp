#pragma once

#include <limits>
#include <optional>
#include <string>

#include "clkit/ops/beam.hpp"
#include "clkit/radio/clean.hpp"
#include "clkit/radio/gridder.hpp"
#include "clkit/radio/sample_source.hpp"
#include "clkit/radio/weights.hpp"

namespace clkit {

struct ImagerOptions {
  Weighting weighting = Weighting::natural;
  double robustness = 0;
  double epsilon = 1e-4;  ///< As in GridderOptions.

  int major_cycles = 1;  ///< At most. 0 leaves the image dirty.
  CleanOptions clean = {};
  CleanLimits limits = {};                                    ///< Of each major cycle.
  Index most_components = std::numeric_limits<Index>::max();  ///< Of all together.
  /// Each cycle measures the noise again as it goes, and follows it down, as CleanStages does.
  bool follows_noise = false;
  /// Subtracts a PSF of twice the image's size. Otherwise that is done only if the sidelobes outside
  /// patch_shape() are high enough to be taken for sources.
  bool uses_whole_psf = false;

  /// Is asked whether the job may hold this much, and answers with nothing or with a phrase such as "needs
  /// more than there is". The default allows three quarters of the device's memory.
  std::function<std::string(const MemoryUse& device, Index host_bytes)> shortfall = {};
  /// Is told the name of each pass over the samples, and the share of it that is done.
  std::function<void(const std::string& pass, double share)> progress = {};
};

/// Throws, with what to change, if a polarisation has no samples or the pixels are too coarse for the
/// baselines.
void check_samples(const SampleSurvey& survey, const SkyGrid& sky);

struct ImagerFacts {
  ImageNoise noise = {};
  GridderChoice gridding = {};
  Index blocks = 0;
  Index reads = 0;  ///< Of the whole source, so far: 1 if the device keeps the samples.
  Index peak_bytes = 0;
};

/// Arrays have the shape of the SkyGrid.
template <class T>
struct SkyImages {
  View<T> restored;  ///< Per beam. It is `residual` if there were no major cycles.
  View<T> model;     ///< Per pixel.
  View<T> residual;  ///< The dirty image of the samples less the model.
  /// The last takes no components, and describes `residual` before any primary beam.
  std::vector<CleanCycle> cycles;
};

/// From samples to a restored image: weights, PSF, dirty image, CLEAN in major cycles, primary beam and
/// restoring beam. The samples stay on the device if they fit, and are otherwise read again for each pass. T
/// is float or double.
template <class T>
class Imager {
 public:
  /// Weights the samples and makes the PSF. `survey` is that of `source`, if it is known already.
  Imager(Queue& queue, const SkyGrid& sky, SampleSource<T> source, const ImagerOptions& options = {},
         const std::optional<SampleSurvey>& survey = {});
  Imager(Imager&&) noexcept;
  Imager& operator=(Imager&&) noexcept;
  ~Imager();

  [[nodiscard]] const ImagerFacts& facts() const;
  /// On the host. It has the image's height and width, or twice those.
  [[nodiscard]] std::span<const T> psf() const;
  [[nodiscard]] Shape psf_shape() const;

  /// `beam` defaults to fit_beam() of the PSF. `power` is the primary beam, [y, x]; pixels where it is below
  /// 0.1 are blanked. Throws if CLEAN diverges.
  SkyImages<T> operator()(Queue& queue, const std::optional<Covariance>& beam = {},
                          std::span<const T> power = {});

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
