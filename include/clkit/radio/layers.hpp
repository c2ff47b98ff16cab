#pragma once

#include <memory>
#include <vector>

#include "clkit/radio/samples.hpp"
#include "clkit/runtime/queue.hpp"

namespace clkit {

struct LayerOptions {
  /// The transform of the gridding kernel at each row and each column of the image. Default: 1.
  std::vector<double> taper_y = {};
  std::vector<double> taper_x = {};
  bool divides_by_n = false;
};

/// The image side of a w-stacking imager, for gridders of your own. A layer is the unscaled inverse FFT of
/// the uv grid for one w. Both have their origin at index (0, 0), and are no smaller than the image. Images
/// here are one polarisation, [y, x]. The two directions are adjoint. T is float or double.
template <class T>
class Layers {
 public:
  Layers(Queue& queue, const SkyGrid& sky, const Shape& layer_shape, const LayerOptions& options = {});
  Layers(Layers&&) noexcept;
  Layers& operator=(Layers&&) noexcept;
  ~Layers();

  /// image += Re(layer * exp(2 pi i w (n - 1))) / taper
  void layer_to_image(Queue& queue, const View<const std::complex<T>>& layer, double w, const View<T>& image);
  /// layer = image * exp(-2 pi i w (n - 1)) / taper, and 0 outside the image.
  void image_to_layer(Queue& queue, const View<const T>& image, double w, const View<std::complex<T>>& layer);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
