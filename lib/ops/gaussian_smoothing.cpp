#include "clkit/ops/gaussian_smoothing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "clkit/runtime/kernel.hpp"
#include "fft/filter.hpp"
#include "ops/gaussian_samples.hpp"
#include "ops/instantiate.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

constexpr double pi = std::numbers::pi;

// A narrow Gaussian rings beyond its width; this much padding keeps the opposite edge out of it.
constexpr Index ringing_margin = 32;

void require_covariance(const Covariance& c) {
  const double trace = c.xx + c.yy;
  const bool is_valid =
      c.xx >= 0 && c.yy >= 0 && std::isfinite(trace) && c.xy * c.xy <= c.xx * c.yy + 1e-9 * trace * trace;
  if (!is_valid) fail("beam: xx {}, xy {}, yy {} is not a Gaussian's covariance", c.xx, c.xy, c.yy);
  if (trace > 1e18)
    fail("beam: a kernel with a standard deviation of {:.3g} pixels is too wide", std::sqrt(trace));
}

/// What is left of one axis's variance where the other is held fixed. It sets the spectrum's extent.
double conditional_variance(double own, double other, double cross) {
  return other > 0 ? std::max(0., own - cross * cross / other) : own;
}

/// `sigmas` is how far out the Gaussian, and its transform, fall below rounding errors.
FilterAxis describe_axis(Index extent, double variance, double conditional, double sigmas, Edges edges) {
  FilterAxis axis{.input = extent, .output = extent, .is_periodic = edges == Edges::wrap};
  const double band_limit = conditional > 0 ? sigmas / (2 * pi * std::sqrt(conditional)) : INFINITY;
  axis.band_limit = std::min(band_limit, 0.5);
  // The ringing is far weaker than the response at the Nyquist frequency, so a little of that may remain.
  axis.is_compact = band_limit < 0.55 || variance == 0;
  axis.highest =
      static_cast<Index>(std::ceil(sigmas * std::sqrt(variance))) + (axis.is_compact ? 0 : ringing_margin);
  axis.lowest = -axis.highest;
  return axis;
}

/// The filter's y and x for planes of this height and width.
std::vector<FilterAxis> describe_axes(Index height, Index width, const Covariance& c, bool is_double,
                                      Edges edges) {
  const double sigmas = is_double ? 8.5 : 5.8;
  return {describe_axis(height, c.yy, conditional_variance(c.yy, c.xx, c.xy), sigmas, edges),
          describe_axis(width, c.xx, conditional_variance(c.xx, c.yy, c.xy), sigmas, edges)};
}

/// For cl/ops/gaussian_response.cl.
std::array<double, 5> response_parameters(const Covariance& c) {
  const double scale = pi * std::sqrt(2 / std::numbers::ln2);
  const double sigma_x = std::sqrt(c.xx);
  return {scale * sigma_x, sigma_x > 0 ? scale * c.xy / sigma_x : 0,
          scale * std::sqrt(conditional_variance(c.yy, c.xx, c.xy))};
}

/// Gives the filter the part of the unit-sum Gaussian that can reach from one pixel to another.
template <class T>
void use_samples(Queue& queue, const Covariance& c, FilterSpec& spec) {
  for (FilterAxis& axis : spec.axes) {
    const Index reach = std::min(axis.highest, axis.input - 1);
    axis = {.input = axis.input, .output = axis.output, .start = reach, .highest = 2 * reach};
  }
  const Index reach_y = spec.axes[0].start;
  const Index reach_x = spec.axes[1].start;
  const auto samples = gaussian_samples<T>(c, 1 / (2 * pi * std::sqrt(determinant(c))), reach_y, reach_x);
  spec.kernel = queue.upload(samples, {2 * reach_y + 1, 2 * reach_x + 1}).raw();
}

bool has_width(const Covariance& kernel) { return kernel.xx + kernel.yy > 0; }

/// Padding by a kernel far wider than the image would cost more than sampling the part that matters.
bool dwarfs_image(const FilterSpec& spec) {
  const auto is_smooth = [](const FilterAxis& axis) { return !axis.is_periodic && axis.band_limit < 0.5; };
  const auto is_dwarfed = [](const FilterAxis& axis) { return axis.highest > 2 * axis.input + 256; };
  return std::ranges::all_of(spec.axes, is_smooth) && std::ranges::any_of(spec.axes, is_dwarfed);
}

/// The axes of a filter that can do the work of both.
std::vector<FilterAxis> joined(std::vector<FilterAxis> axes, const std::vector<FilterAxis>& others) {
  if (axes.empty()) return others;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i].highest = std::max(axes[i].highest, others[i].highest);
    axes[i].lowest = -axes[i].highest;
    axes[i].is_compact = axes[i].is_compact && others[i].is_compact;
    axes[i].band_limit = std::max(axes[i].band_limit, others[i].band_limit);
  }
  return axes;
}

std::array<double, 3> key_of(const Covariance& kernel) { return {kernel.xx, kernel.xy, kernel.yy}; }

}  // namespace

std::optional<Shape> smoothing_reach(const Covariance& kernel, bool is_double) {
  require_covariance(kernel);
  const std::vector<FilterAxis> axes = describe_axes(1, 1, kernel, is_double, Edges::zero);
  if (!std::ranges::all_of(axes, &FilterAxis::is_compact)) return std::nullopt;
  return Shape{axes[0].highest, axes[1].highest};
}

template <class T>
struct GaussianSmoothing<T>::Plan {
  Shape shape;
  SmoothingOptions options;
  std::set<std::array<double, 3>> kernels = {};
  std::unique_ptr<Filter> by_response = {};
  std::unique_ptr<Filter> by_samples = {};
  Filter* filter = nullptr;  // One of those two, or none for a kernel of no width.
  // Applies the gain and keeps the gaps, where no response does.
  std::optional<Kernel<View<const T>, View<const T>, View<T>, T>> keep_gaps = {};

  [[nodiscard]] FilterSpec spec_for(const Covariance& kernel) const {
    constexpr bool is_double = std::is_same_v<T, double>;
    return {.label = "beam",
            .is_double = is_double,
            .planes = element_count({shape.begin(), shape.end() - 2}),
            .axes = describe_axes(shape.end()[-2], shape.back(), kernel, is_double, options.edges),
            .engine = options.engine,
            .interpolates = true};
  }
};

template <class T>
GaussianSmoothing<T>::GaussianSmoothing(Queue& queue, const Shape& shape, const Covariance& kernel,
                                        const SmoothingOptions& options)
    : GaussianSmoothing(queue, shape, std::span{&kernel, 1}, options) {}

template <class T>
GaussianSmoothing<T>::GaussianSmoothing(Queue& queue, const Shape& shape, std::span<const Covariance> kernels,
                                        const SmoothingOptions& options)
    : plan_(new Plan{shape, options}) {
  if (shape.size() < 2) fail("beam: an image needs two axes, not shape {}", to_string(shape));
  require_not_empty("beam: the image", shape);
  if (kernels.empty()) fail("beam: a plan needs at least one kernel");

  std::vector<FilterAxis> axes;
  for (const Covariance& kernel : kernels) {
    require_covariance(kernel);
    plan_->kernels.insert(key_of(kernel));
    const FilterSpec spec = plan_->spec_for(kernel);
    if (has_width(kernel) && !dwarfs_image(spec)) {
      axes = joined(std::move(axes), spec.axes);
    } else if (!plan_->keep_gaps) {
      plan_->keep_gaps.emplace(queue.context(), KernelSpec{embedded("ops/keep_gaps.cl"), "keep_gaps",
                                                           lane_defines<T>(queue.device(), 1)});
    }
  }
  if (!axes.empty()) {
    FilterSpec spec = plan_->spec_for(kernels[0]);
    spec.axes = axes;
    spec.response = "ops/gaussian_response.cl";
    plan_->by_response = Filter::make(queue, spec);
  }
  use(queue, kernels[0], options.gain);
}

template <class T>
void GaussianSmoothing<T>::use(Queue& queue, const Covariance& kernel, double gain) {
  require_covariance(kernel);
  if (!plan_->kernels.contains(key_of(kernel))) {
    fail("beam: the plan was not made for the kernel xx {}, xy {}, yy {}", kernel.xx, kernel.xy, kernel.yy);
  }
  if (!std::isfinite(static_cast<T>(gain))) fail("beam: the gain must be finite, not {}", gain);
  FilterSpec spec = plan_->spec_for(kernel);
  if (!has_width(kernel)) {
    plan_->filter = nullptr;
  } else if (dwarfs_image(spec)) {
    use_samples<T>(queue, kernel, spec);
    plan_->by_samples = Filter::make(queue, spec);
    plan_->filter = plan_->by_samples.get();
  } else {
    plan_->by_response->set_response(response_parameters(kernel), gain);
    plan_->filter = plan_->by_response.get();
  }
  plan_->options.gain = gain;
}

template <class T>
void GaussianSmoothing<T>::operator()(Queue& queue, const View<const T>& input, const View<T>& output) {
  require_shape("beam: the input", input.raw(), plan_->shape);
  require_shape("beam: the output", output.raw(), plan_->shape);
  require_separate("beam", input.raw(), output.raw());
  if (plan_->filter) (*plan_->filter)(queue, input.raw(), output.raw());
  if (plan_->filter != nullptr && plan_->filter == plan_->by_response.get()) return;
  for_each_slab({input.layout(), output.layout()}, 0, 3, [&](const std::vector<Layout>& slabs) {
    const View<const T> original = input.with(slabs[0]);
    const View<T> result = output.with(slabs[1]);
    (*plan_->keep_gaps)(queue, over(slabs[0]), original, plan_->filter ? View<const T>{result} : original,
                        result, static_cast<T>(plan_->options.gain));
  });
}

CLKIT_INSTANTIATE_PLAN(GaussianSmoothing);

}  // namespace clkit
