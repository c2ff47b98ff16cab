#include "clkit/radio/layers.hpp"

#include <cmath>

#include "ops/instantiate.hpp"
#include "radio/sample_list.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

template <class T>
Array<T> reciprocals(Queue& queue, const std::vector<double>& taper, Index pixels, char axis) {
  if (!taper.empty() && std::ssize(taper) != pixels)
    fail("layers: the taper has {} values along {}, but the image has {}", taper.size(), axis, pixels);
  std::vector<T> factors(pixels, 1);
  for (std::size_t i = 0; i < taper.size(); ++i) {
    factors[i] = static_cast<T>(1 / taper[i]);
    if (!std::isnormal(factors[i]))
      fail("layers: cannot divide by the taper, which is {} at {} = {}", taper[i], axis, i);
  }
  return queue.upload(factors, {pixels});
}

}  // namespace

template <class T>
struct Layers<T>::Plan {
  using LayerKernel = Kernel<RawView, RawView, double, View<const double>, View<const T>, cl_mem, cl_mem>;

  void run(Queue& queue, LayerKernel& kernel, const RawView& layer, const RawView& image, double w,
           const Launch& launch) {
    require_separate("layers", layer, image);
    if (!std::isfinite(w)) fail("layers: w must be finite, not {}", w);
    kernel(queue, launch, layer, image, w, depths, gains, row_factors.native(), column_factors.native());
  }

  void require_shapes(const RawView& layer, const RawView& image) const {
    require_shape("layers: the layer", layer, layer_shape);
    require_shape("layers: the image", image, {row_factors.size(), column_factors.size()});
  }

  Shape layer_shape;
  Array<double> depths;
  Array<T> gains;
  Array<T> row_factors;
  Array<T> column_factors;
  LayerKernel to_image;
  LayerKernel to_layer;
};

template <class T>
Layers<T>::Layers(Queue& queue, const SkyGrid& sky, const Shape& layer_shape, const LayerOptions& options) {
  radio::require_sky("layers", sky);
  if (layer_shape.size() != 2 || layer_shape[0] < sky.height || layer_shape[1] < sky.width)
    fail("layers: a layer of shape {} cannot hold an image of {} by {}", to_string(layer_shape), sky.height,
         sky.width);

  const Shape quadrant{sky.height / 2 + 1, sky.width / 2 + 1};
  std::vector<double> depths(element_count(quadrant));
  std::vector<T> gains(depths.size());
  for (Index y = 0, i = 0; y < quadrant[0]; ++y) {
    for (Index x = 0; x < quadrant[1]; ++x, ++i) {
      depths[i] = radio::depth_at(static_cast<double>(x) * sky.pixel_l, static_cast<double>(y) * sky.pixel_m);
      if (depths[i] < 1) gains[i] = options.divides_by_n ? static_cast<T>(1 / (1 - depths[i])) : 1;
    }
  }
  const auto kernel = [&](const char* entry) {
    return typename Plan::LayerKernel{
        queue.context(), {embedded("radio/layers.cl"), entry, lane_defines<T>(queue.device(), 1)}};
  };
  plan_.reset(new Plan{layer_shape, queue.upload(depths, quadrant), queue.upload(gains, quadrant),
                       reciprocals<T>(queue, options.taper_y, sky.height, 'y'),
                       reciprocals<T>(queue, options.taper_x, sky.width, 'x'), kernel("layer_to_image"),
                       kernel("image_to_layer")});
}

template <class T>
void Layers<T>::layer_to_image(Queue& queue, const View<const std::complex<T>>& layer, double w,
                               const View<T>& image) {
  plan_->require_shapes(layer.raw(), image.raw());
  plan_->run(queue, plan_->to_image, layer.raw(), image.raw(), w, over(image));
}

template <class T>
void Layers<T>::image_to_layer(Queue& queue, const View<const T>& image, double w,
                               const View<std::complex<T>>& layer) {
  plan_->require_shapes(layer.raw(), image.raw());
  plan_->run(queue, plan_->to_layer, layer.raw(), image.raw(), w, over(layer));
}

CLKIT_INSTANTIATE_PLAN(Layers);

}  // namespace clkit
