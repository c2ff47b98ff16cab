#pragma once

#include <optional>

#include "clkit/radio/direct_prediction.hpp"
#include "observation.hpp"

namespace clkit::cli {

/// What predict takes: point sources, or an image of flux a pixel.
struct SkyModel {
  /// `pixel`, in radians, is for an image that has no scale on the sky.
  SkyModel(Job& job, const std::string& path, const Observation& observation, std::optional<double> pixel);

  /// The image, padded so that the phase centre is in the middle of `sky`.
  template <class T>
  [[nodiscard]] Array<T> upload(Queue& queue) const;

  Polarisations planes;
  std::vector<PointSource> sources;
  io::Reader* image = nullptr;
  SkyGrid sky;

 private:
  void read_list(const std::string& path, const io::UvSource& centre);
  void read_planes(const ArrayInfo& info);
  void read_grid(const ArrayInfo& info, std::optional<double> pixel);

  std::array<Index, 2> reference_ = {};  // the file's row and column at the phase centre
  std::array<Index, 2> direction_ = {};  // 1 where they rise toward north and east, else -1
};

}  // namespace clkit::cli
