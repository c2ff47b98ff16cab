#pragma once

#include <numeric>

#include "clkit/io/beam.hpp"
#include "clkit/radio/clean.hpp"
#include "clkit/radio/psf.hpp"
#include "step.hpp"

namespace clkit::cli {

struct RestoringBeam {
  Covariance in_pixels;
  io::BeamSize size;  ///< In pixels too if the image has no scale on the sky.

  static RestoringBeam of(const Covariance& in_pixels, const io::Header& image);
};

/// The options that clean and image share: --gain, --iters, --threshold, --border, --patch, --metric, --beam,
/// --model-out and --residual-out.
struct CleanSettings {
  CleanOptions options;
  CleanLimits limits;                   ///< `components` is --iters. No option sets `major_gain`.
  bool has_automatic_threshold = true;  ///< Neither --threshold nor --iters was given.
  bool is_threshold_in_jy = false;      ///< Else it is in the image's unit.
  bool uses_whole_psf = false;
  std::optional<io::BeamSize> beam;
  std::string model_path;
  std::string residual_path;

  /// `default_patch` is "auto" or "full".
  void declare(Options& command, const char* default_patch);

  /// For psf_patch().
  template <class T>
  [[nodiscard]] Shape patch(std::span<const T> psf, const Shape& shape) const {
    return uses_whole_psf ? Shape{shape.end() - 2, shape.end()} : patch_shape(psf, shape);
  }

  /// That of --beam, else the fit. The PSF lies as the image of `header` does in its file.
  template <class T>
  [[nodiscard]] RestoringBeam restoring_beam(std::span<const T> psf, const Shape& shape,
                                             const io::Header& header) const;
};

/// The dirty image's header with the units and beam cards of each output.
struct CleanHeaders {
  io::Header restored;
  io::Header model;
  io::Header residual;
};
CleanHeaders clean_headers(const io::Header& dirty, const RestoringBeam& beam);

/// Adds up the minor cycles of one image.
class CleanAccount {
 public:
  /// Throws, naming the cause and what to change, if the cycle diverged.
  void add(const CleanCycle& cycle);
  [[nodiscard]] Index components() const { return components_; }

  /// `flux` is the sum of the model's first plane. `peak` and `noise` are those of the final residual.
  [[nodiscard]] Record fields(double flux, double peak, double noise) const;
  /// The same as a line of text.
  [[nodiscard]] std::string line(double flux, double peak, double noise) const;

 private:
  Index components_ = 0;
  CleanCycle last_;
};

/// Waits.
template <class T>
double total_flux(Queue& queue, const View<T>& plane) {
  double flux = 0;
  queue.download_blocks(plane, [&](Index, std::span<const T> pixels) {
    flux = std::accumulate(pixels.begin(), pixels.end(), flux);
  });
  return flux;
}

void note_nothing_cleaned(Report& report, const ArrayInfo& image);
/// The field "beam", and its line.
void report_beam(Report& report, const RestoringBeam& beam);

}  // namespace clkit::cli
