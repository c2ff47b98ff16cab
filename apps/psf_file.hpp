#pragma once

#include "step.hpp"

namespace clkit::cli {

/// Throws if both headers give a pixel scale, and they differ.
void require_same_pixels(const ArrayInfo& image, const ArrayInfo& psf);

/// The PSF file of a dirty image or cube, read a plane at a time with its peak in the middle.
class PsfFile {
 public:
  /// Throws unless the file can be a PSF of that image.
  PsfFile(Job& job, const std::string& path, const ArrayInfo& image);

  [[nodiscard]] const ArrayInfo& info() const { return info_; }
  /// Of what read() gives.
  [[nodiscard]] const Shape& plane_shape() const { return plane_shape_; }
  /// The plane that belongs to this one of the image.
  [[nodiscard]] Index plane_for(Index image_plane) const { return planes_[image_plane]; }

  /// Appends a plane, padded with zeros if its peak is off the middle. Blank pixels become 0. False if the
  /// plane has no peak there, as for a flagged channel.
  template <class T>
  bool read(Index plane, std::vector<T>& values) const;

 private:
  void match_planes(const ArrayInfo& image);
  void find_centre(Report& report);

  io::Reader* reader_;
  ArrayInfo info_;
  Index height_ = 0;
  Index width_ = 0;
  Shape centre_;
  Shape plane_shape_;
  Shape planes_;
};

}  // namespace clkit::cli
