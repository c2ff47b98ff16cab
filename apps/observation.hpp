#pragma once

#include <numbers>

#include "clkit/io/uvfits.hpp"
#include "clkit/radio/samples.hpp"
#include "step.hpp"

// What image and predict share: a UVFITS file, and images on its sky.
namespace clkit::cli {

constexpr double radians_a_degree = std::numbers::pi / 180;
using Polarisations = std::vector<io::Polarisation>;

/// The options --source and --epsilon.
struct ObservationSettings {
  std::string source;
  double epsilon = 0;

  void declare(Options& options);
  /// Throws unless the working precision can reach --epsilon.
  void check_epsilon(const Job& job) const;
};

/// The rows of one source in a UVFITS file.
struct Observation {
  Observation(Job& job, const std::string& path, const std::string& source_name);

  /// Of an image of shape (polarisation, 1, y, x), with east to the left.
  [[nodiscard]] io::Header image_header(const SkyGrid& sky, const Polarisations& planes) const;
  /// Throws if an image's reference point is on the sky, and more than `pixels` from the phase centre.
  void require_centre(const ArrayInfo& image, double pixels) const;

  io::Uvfits file;
  io::UvSource source;
};

/// A pixel's side with its unit, in radians.
double to_pixel(const std::string& text);
/// For a host that reads a file while the device works.
int reading_threads(const Job& job);

/// Between a file's rows, where east is to the left, and those of a SkyGrid.
template <class T>
void reverse_rows(std::span<T> pixels, Index width) {
  for (auto row = pixels.begin(); row != pixels.end(); row += width) std::reverse(row, row + width);
}

}  // namespace clkit::cli
