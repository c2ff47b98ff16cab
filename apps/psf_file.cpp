#include "psf_file.hpp"

#include <cmath>
#include <numeric>

#include "clkit/io/beam.hpp"
#include "clkit/io/wcs.hpp"

namespace clkit::cli {
namespace {

std::string describe(const io::PixelMatrix& pixels) {
  const double column = std::hypot(pixels[0][0], pixels[1][0]) * 3600;
  const double row = std::hypot(pixels[0][1], pixels[1][1]) * 3600;
  return fmt::format("{:.5g} x {:.5g} arcsec", column, row);
}

}  // namespace

void require_same_pixels(const ArrayInfo& image, const ArrayInfo& psf) {
  const auto pixels_of = [](const ArrayInfo& array) {
    return array.naming_errors([&] { return io::pixel_matrix(array.header); });
  };
  const std::optional<io::PixelMatrix> wanted = pixels_of(image);
  const std::optional<io::PixelMatrix> found = pixels_of(psf);
  if (!wanted || !found) return;
  for (const int axis : {0, 1}) {
    const double difference =
        std::hypot((*found)[0][axis] - (*wanted)[0][axis], (*found)[1][axis] - (*wanted)[1][axis]);
    if (difference <= 2e-4 * std::hypot((*wanted)[0][axis], (*wanted)[1][axis])) continue;
    if (describe(*found) == describe(*wanted))
      psf.refuse(
          fmt::format("its axes are turned or flipped against those of {}; make the PSF on the image's grid",
                      image.name));
    psf.refuse(
        fmt::format("its pixels are {}, but those of {} are {}; make the PSF on the image's pixel scale",
                    describe(*found), image.name, describe(*wanted)));
  }
}

PsfFile::PsfFile(Job& job, const std::string& path, const ArrayInfo& image)
    : reader_(&job.open_auxiliary(path)), info_(array_info(*reader_)) {
  if (info_.rank() < 2) info_.refuse("a PSF needs two axes, but the shape is " + to_string(info_.shape));
  height_ = info_.shape.end()[-2];
  width_ = info_.shape.back();
  require_same_pixels(image, info_);
  match_planes(image);
  find_centre(job.report());
}

void PsfFile::match_planes(const ArrayInfo& image) {
  Shape own = info_.planes();
  const Shape wanted = image.planes();
  planes_.resize(element_count(wanted));
  const auto squeezed = [](Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  if (squeezed(own) == squeezed(wanted)) return std::iota(planes_.begin(), planes_.end(), 0);
  while (own.size() > wanted.size() && own[0] == 1) own.erase(own.begin());
  Layout shared;
  try {
    shared = Layout::row_major(own).broadcast(wanted);
  } catch (const Error&) {
    info_.refuse(fmt::format("shape {} has neither one plane nor one for each of {}, whose shape is {}",
                             to_string(info_.shape), image.name, to_string(image.shape)));
  }
  for (Index plane = 0; plane < std::ssize(planes_); ++plane) {
    Index rest = plane;
    for (int axis = shared.rank() - 1; axis >= 0; rest /= wanted[axis--])
      planes_[plane] += rest % wanted[axis] * shared.strides[axis];
  }
}

void PsfFile::find_centre(Report& report) {
  std::vector<float> values(height_ * width_);
  Index best = 0;
  float peak = 0;
  for (Index plane = 0; plane < element_count(info_.planes()) && peak == 0; ++plane) {
    reader_->read(plane * height_ * width_, values);
    const auto distance = [&](Index at) {
      return std::abs(at / width_ - height_ / 2) + std::abs(at % width_ - width_ / 2);
    };
    for (const float value : values) peak = value > peak && std::isfinite(value) ? value : peak;
    // A regular array's grating lobes are as high as its main one.
    best = -1;
    for (Index at = 0; at < std::ssize(values); ++at) {
      if (values[at] >= peak * 0.9999F && (best < 0 || distance(at) < distance(best))) best = at;
    }
  }
  if (peak == 0) info_.refuse("the PSF has no value above 0");
  centre_ = {best / width_, best % width_};
  const std::string place = fmt::format("row {}, column {}", centre_[0], centre_[1]);
  if (std::abs(centre_[0] - height_ / 2) > std::max<Index>(height_ / 4, 1) ||
      std::abs(centre_[1] - width_ / 2) > std::max<Index>(width_ / 4, 1)) {
    info_.refuse(
        fmt::format("a PSF peaks near its middle, but this peaks at {} of shape {}; give the dirty image "
                    "first and a centred PSF second",
                    place, to_string(info_.shape)));
  }
  const auto padded = [](Index centre, Index extent) {
    return std::max(2 * centre, 2 * (extent - centre) - 1);
  };
  plane_shape_ = {padded(centre_[0], height_), padded(centre_[1], width_)};
  // An axis of even length has two middle pixels.
  if (std::abs(2 * centre_[0] + 1 - height_) > 1 || std::abs(2 * centre_[1] + 1 - width_) > 1)
    report.add_notice(info_.name, "taking the peak at " + place + " as the PSF's centre");
  if (std::abs(peak - 1) > 1e-3)
    report.add_notice(info_.name, fmt::format("scaling the PSF from a peak of {:.4g} to 1", peak));
}

template <class T>
bool PsfFile::read(Index plane, std::vector<T>& values) const {
  const Index start = std::ssize(values);
  values.resize(start + element_count(plane_shape_));
  const std::span<T> padded = std::span{values}.subspan(start);
  const Index middle = plane_shape_[0] / 2 * plane_shape_[1] + plane_shape_[1] / 2;
  const Index corner = middle - centre_[0] * plane_shape_[1] - centre_[1];
  const Index rows_at_once = plane_shape_[1] == width_ ? height_ : 1;
  for (Index row = 0; row < height_; row += rows_at_once)
    reader_->read((plane * height_ + row) * width_,
                  padded.subspan(corner + row * plane_shape_[1], rows_at_once * width_));
  T peak = 0;
  for (T& value : padded) {
    value = std::isfinite(value) ? value : 0;
    peak = std::max(peak, value);
  }
  if (padded[middle] < peak * 0.999F)
    info_.refuse(fmt::format("plane {} does not peak at the same pixel as the first", plane));
  return peak > 0;
}

template bool PsfFile::read(Index, std::vector<float>&) const;
template bool PsfFile::read(Index, std::vector<double>&) const;

}  // namespace clkit::cli
