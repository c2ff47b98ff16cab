#include "ops/clip_method.hpp"

namespace clkit::clip {

SampleKernel::SampleKernel(const Context& context, const Job& job, const std::string& name,
                           const std::function<Variant(int)>& choose)
    : dummies_(job.dummies), tile_width_(tile_width(context.device(), job.lanes)) {
  const Device& device = context.device();
  const Defines common = lane_defines(device, job.lanes.element_bytes == sizeof(double), tile_width_) +
                         Defines{{"MASKED", job.options.masked ? 1 : 0}};
  const auto make_spec = [&](int group_size) {
    const Variant variant = choose(group_size);
    teams_ = variant.teams;
    return KernelSpec{embedded("ops/clip/" + name + ".cl"), "clip_" + name,
                      common + teams_.defines(device) + variant.defines};
  };
  kernel_ = RawKernel{context, choose(device.max_group_size).teams.group_size(), make_spec};
}

void SampleKernel::operator()(Queue& queue, RawViews views,
                              const std::function<void(RawKernel&)>& push_scalars) {
  constexpr std::size_t inputs = 2;
  for (std::size_t i = inputs; i < views.size(); ++i) {
    views[i].layout = repeated_along(std::move(views[i].layout), {1});
  }
  for_each_view_slab(std::move(views), 1, 4, [&](RawViews& slab) {
    const Shape& shape = slab[0].layout.shape;
    if (shape[2] < tile_width_ && shape[1] > shape[2]) {
      // Gathering a full tile beats loading a nearly empty one.
      for (RawView& view : slab) view.layout = view.layout.moved(1, 2);
    }
    Index bytes = 0;
    for (std::size_t i = 0; i < slab.size(); ++i) {
      if (i == inputs) kernel_.push(dummies_);
      kernel_.push(slab[i]);
      if (slab[i].buffer) bytes += slab[i].bytes();
    }
    push_scalars(kernel_);
    const Index tiles = shape[1] * ceil_div(shape[2], tile_width_);
    kernel_.launch(queue, {.items = {tiles * teams_.size, shape[0]}, .bytes = bytes});
  });
}

void push_sigmas(RawKernel& kernel, const Job& job) {
  for (const double sigma : {job.options.sigma_low, job.options.sigma_high}) {
    if (job.lanes.element_bytes == sizeof(double)) {
      kernel.push(sigma);
    } else {
      kernel.push(static_cast<float>(sigma));
    }
  }
}

}  // namespace clkit::clip
