#include "ops/clip_method.hpp"

namespace clkit::clip {
namespace {

constexpr std::size_t scales_view = 2;  ///< Repeats a few numbers, so it is no traffic.

template <class T>
struct Rule {
  explicit Rule(const SigmaClipOptions& options)
      : sigma_low(static_cast<T>(options.sigma_low)),
        sigma_high(static_cast<T>(options.sigma_high)),
        least_spread(static_cast<T>(options.least_spread)),
        iterations(options.iterations),
        centres_on_median(options.center == Average::median),
        spreads_by_mad(options.spread == Spread::mad),
        combines_by_median(options.combine == Average::median),
        reports_bounds(!options.weights.empty()) {}

  T sigma_low;
  T sigma_high;
  T least_spread;
  cl_int iterations;
  cl_int centres_on_median;
  cl_int spreads_by_mad;
  cl_int combines_by_median;
  cl_int reports_bounds;
};

}  // namespace

SampleKernel::SampleKernel(const Context& context, const Job& job, const std::string& name,
                           const Choose& choose)
    : dummies_(job.dummies), tile_width_(tile_width(context.device(), job.lanes)) {
  const Device& device = context.device();
  const Defines common =
      lane_defines(device, job.lanes.element_bytes == sizeof(double), tile_width_) +
      Defines{{"MASKED", job.options.masked ? 1 : 0}, {"SCALED", job.scales.buffer ? 1 : 0}};
  const auto make_spec = [&](int group_size) {
    const Variant variant = choose(group_size);
    teams_ = variant.teams;
    return KernelSpec{embedded("ops/clip/" + name + ".cl"), "clip_" + name,
                      common + teams_.defines(device) + variant.defines};
  };
  kernel_ = RawKernel{context, choose(device.max_group_size).teams.group_size(), make_spec};
}

Slabs SampleKernel::cut_into_slabs(RawViews views) const {
  for (std::size_t i = input_views; i < views.size(); ++i) {
    views[i].layout = repeated_along(std::move(views[i].layout), {1});
  }
  Slabs slabs;
  for_each_view_slab(std::move(views), 1, 4, [&](const RawViews& slab) {
    const Shape& shape = slab[0].layout.shape;
    // Gathering a full tile beats loading a nearly empty one.
    const bool turns = shape[2] < tile_width_ && shape[1] > shape[2];
    slabs.emplace_back();
    for (const RawView& view : slab) slabs.back().push_back(turns ? view.layout.moved(1, 2) : view.layout);
  });
  return slabs;
}

void SampleKernel::operator()(Queue& queue, std::span<const RawView* const> views, const Slabs& slabs,
                              const std::function<void(RawKernel&)>& push_rest) {
  for (const std::vector<Layout>& slab : slabs) {
    Index bytes = 0;
    for (std::size_t i = 0; i < views.size(); ++i) {
      if (i == input_views) kernel_.push(dummies_);
      kernel_.push(views[i]->buffer.get(), slab[i]);
      if (views[i]->buffer && i != scales_view) bytes += slab[i].size() * views[i]->element_bytes;
    }
    push_rest(kernel_);
    const Shape& shape = slab[0].shape;
    const Index tiles = shape[1] * ceil_div(shape[2], tile_width_);
    kernel_.launch(queue, {.items = {tiles * teams_.size, shape[0]}, .bytes = bytes});
  }
}

void push_rule(RawKernel& kernel, const Job& job) {
  if (job.lanes.element_bytes == sizeof(double)) {
    kernel.push(Rule<double>{job.options});
  } else {
    kernel.push(Rule<float>{job.options});
  }
}

}  // namespace clkit::clip
