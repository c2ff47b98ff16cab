#pragma once

#include <array>
#include <memory>
#include <optional>

#include "clkit/runtime/queue.hpp"

// Högbom CLEAN. Images and PSFs are (y, x), or (polarisation, y, x) with 1 to 4 planes. T is float or double.
namespace clkit {

/// What makes a pixel the peak. Thresholds and peaks are amplitudes.
enum class PeakMetric {
  first_plane,     ///< The amplitude is the magnitude of plane 0.
  sum_of_squares,  ///< It is the root of the sum of all planes' squares.
};

struct CleanOptions {
  double gain = 0.1;  ///< The share of a peak that becomes a component: above 0, at most 1.
  /// Peaks are not sought within this fraction of the shorter side from any edge.
  double border = 0.02;
  PeakMetric metric = PeakMetric::sum_of_squares;
};

/// A cycle stops below the highest of the three levels.
struct CleanLimits {
  Index components = 10000;
  double threshold = 0;
  /// A level in units of the noise, raised for several planes so that false peaks stay as rare. 0: none.
  double sigmas = 5;
  double major_gain = 0.85;  ///< The share of the first peak to clean away.
};

enum class CleanStop {
  threshold,        ///< The peak is below the level of `threshold` or `sigmas`, or is 0, or there is none.
  major_gain,       ///< Another cycle would go deeper.
  component_limit,  ///< All components allowed have been taken.
  divergence,       ///< The peak has grown to three times its lowest value. The results are of no use.
};

struct CleanCycle {
  Index components = 0;
  CleanStop stop = CleanStop::threshold;
  double noise = 0;  ///< Before the cycle. NaN if `sigmas` is 0, since it is not measured then.
  double threshold = 0;
  double first_peak = 0;
  double last_peak = 0;
  double lowest_peak = 0;
  Index components_at_lowest = 0;
};

template <class T>
struct CleanPeak {
  double amplitude = 0;
  Index y = 0;
  Index x = 0;
  std::array<T, 4> values = {};  ///< Of each plane.
};

/// Throws unless a PSF of this shape can clean an image of that shape under these options.
void check_clean(const Shape& image, const Shape& psf, const CleanOptions& options);

/// Results are those of the textbook loop, one component after another, on every device. Ties go to the
/// lowest y, then the lowest x. Pixels that are not finite are never peaks.
template <class T>
class Clean {
 public:
  /// `psf` is all that is subtracted, so pass psf_patch() for less. It has the image's planes, and peaks at
  /// (height / 2, width / 2). The plan keeps a copy, with each plane divided by its value there.
  Clean(Queue& queue, const Shape& image_shape, const View<const T>& psf, const CleanOptions& options = {});
  Clean(Clean&&) noexcept;
  Clean& operator=(Clean&&) noexcept;
  ~Clean();

  /// One minor cycle: moves flux from `residual` to `model`, which it adds to. It takes nothing if the first
  /// peak is not above the threshold. The host waits a few times a cycle, and never for each component.
  CleanCycle operator()(Queue& queue, const View<T>& residual, const View<T>& model,
                        const CleanLimits& limits = {});

  /// Waits. Empty if no pixel inside the border is finite.
  std::optional<CleanPeak<T>> find_peak(Queue& queue, const View<const T>& residual);
  /// Takes one component at any pixel.
  void subtract_psf(Queue& queue, Index y, Index x, const View<T>& residual, const View<T>& model);
  /// 1.4826 times the median magnitude inside the border, over all planes. Waits.
  double noise(Queue& queue, const View<const T>& residual);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
