#include "clkit/radio/psf_match.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "clkit/fft/fft.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

constexpr Index side = 128;  // All windows are padded to this, so one program serves.
constexpr Index least_side = 32;
constexpr Index columns = side / 2 + 1;
constexpr Index bins = side * columns;

/// Tapered cut-outs of one size, and their spectra's magnitudes.
class Window {
 public:
  Window(Queue& queue, Index height, Index width)
      : queue_(queue), height_(height), width_(width), fft_(queue, {side, side}) {}

  /// Pixels off the plane are 0. Empty unless all are finite.
  template <class T>
  std::vector<double> spectrum(const View<const T>& plane, Index centre_y, Index centre_x) {
    const Index top = centre_y - height_ / 2;
    const Index left = centre_x - width_ / 2;
    const Index first_y = std::max<Index>(top, 0);
    const Index first_x = std::max<Index>(left, 0);
    const Index count = std::min(left + width_, plane.extent(1)) - first_x;
    const Index rows = std::min(top + height_, plane.extent(0)) - first_y;
    const std::vector<T> pixels = queue_.download(plane.sliced(0, first_y, rows).sliced(1, first_x, count));
    if (!std::ranges::all_of(pixels, [](T pixel) { return std::isfinite(pixel); })) return {};
    double scale = std::numeric_limits<double>::min();
    for (const T pixel : pixels) scale = std::max<double>(scale, std::abs(pixel));

    std::vector<float> tapered(side * side);
    for (Index at = 0; at < std::ssize(pixels); ++at) {
      const Index y = first_y - top + at / count;
      const Index x = first_x - left + at % count;
      tapered[y * side + x] = static_cast<float>(pixels[at] / scale * taper(y, height_) * taper(x, width_));
    }
    const Array<std::complex<float>> transformed{queue_.context(), {side, columns}};
    fft_(queue_, queue_.upload(tapered, {side, side}), transformed);
    std::vector<double> magnitudes;
    magnitudes.reserve(bins);
    for (const std::complex<float> value : queue_.download(transformed))
      magnitudes.push_back(std::abs(value) * scale);
    return magnitudes;
  }

  /// Whether the taper blurs a bin with the zero spacing.
  [[nodiscard]] bool is_innermost(Index bin) const {
    const Index row = std::min(bin / columns, side - bin / columns);
    return std::hypot(row * height_, bin % columns * width_) < 4 * side;
  }

  /// Whether so many bins are more than one blurred baseline, which may be both weak and very bright.
  [[nodiscard]] bool spans_baselines(Index count) const {
    return count * height_ * width_ > 30 * side * side;
  }

  /// Of the pixels whose half spectrum has this sum of squares.
  [[nodiscard]] double rms(double power) const {
    constexpr double mean_square_taper = 35.0 / 128;
    return std::sqrt(2 * power / static_cast<double>(height_ * width_)) / side / mean_square_taper;
  }

 private:
  static double taper(Index at, Index length) {
    const double sine = std::sin(std::numbers::pi * static_cast<double>(at) / static_cast<double>(length));
    return sine * sine * sine * sine;
  }

  Queue& queue_;
  Index height_;
  Index width_;
  RealFft<float> fft_;
};

/// A dirty image's spectrum is the PSF's times the visibilities, so those bound it where the PSF is weak.
ForeignSignal compare(const Window& window, const std::vector<double>& image,
                      const std::vector<double>& coverage) {
  const double most = std::ranges::max(coverage);
  const double weak = 1e-2 * most;
  const double leakage = 1e-4 * most;
  double brightest = 0;
  std::vector<double> in_gaps;
  for (Index bin = 0; bin < bins; ++bin) {
    if (coverage[bin] < weak) in_gaps.push_back(image[bin]);
    if (coverage[bin] >= weak || window.is_innermost(bin))
      brightest = std::max(brightest, image[bin] / (coverage[bin] + weak));
  }
  if (std::ssize(in_gaps) < bins / 4) return {};
  const auto median = in_gaps.begin() + std::ssize(in_gaps) / 2;
  std::ranges::nth_element(in_gaps, median);

  double foreign = 0;
  double all = 0;
  Index count = 0;
  for (Index bin = 0; bin < bins; ++bin) {
    const double bound = std::max(4 * brightest * (coverage[bin] + leakage), 5 * *median);
    if (coverage[bin] < weak && image[bin] > bound && !window.is_innermost(bin)) {
      foreign += image[bin] * image[bin];
      ++count;
    }
    all += image[bin] * image[bin];
  }
  if (!window.spans_baselines(count)) return {};
  return {foreign / all, window.rms(foreign)};
}

}  // namespace

template <class T>
ForeignSignal foreign_signal(Queue& queue, const View<const T>& dirty, const View<const T>& psf) {
  if (dirty.shape().size() != 2 || psf.shape().size() != 2)
    fail("an image and a PSF are compared as planes, not with shapes {} and {}", to_string(dirty.shape()),
         to_string(psf.shape()));
  const auto length = [&](int axis) {
    return std::min({side, dirty.extent(axis), psf.extent(axis)}) / 2 * 2;
  };
  if (std::min(length(0), length(1)) < least_side) return {};
  Window window{queue, length(0), length(1)};
  const std::vector<double> image = window.spectrum(dirty, dirty.extent(0) / 2, dirty.extent(1) / 2);
  const Index y = psf.extent(0) / 2;
  const Index x = psf.extent(1) / 2;
  std::vector<double> coverage = window.spectrum(psf, y, x);
  if (image.empty() || coverage.empty()) return {};

  // A simulation convolves with the PSF as it is cut, so the edges' frequencies may be in the image too.
  const auto add_edge = [&](Index row, Index column) {
    const std::vector<double> edge = window.spectrum(psf, row, column);
    for (Index bin = 0; bin < std::ssize(edge); ++bin) coverage[bin] = std::max(coverage[bin], edge[bin]);
  };
  if (psf.extent(0) < dirty.extent(0) + length(0) - 1) {
    for (const Index row : {Index{0}, psf.extent(0)}) add_edge(row, x);
  }
  if (psf.extent(1) < dirty.extent(1) + length(1) - 1) {
    for (const Index column : {Index{0}, psf.extent(1)}) add_edge(y, column);
  }
  return compare(window, image, coverage);
}

template ForeignSignal foreign_signal(Queue&, const View<const float>&, const View<const float>&);
template ForeignSignal foreign_signal(Queue&, const View<const double>&, const View<const double>&);

}  // namespace clkit
