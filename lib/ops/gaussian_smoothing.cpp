#include "clkit/ops/gaussian_smoothing.hpp"

#include <cmath>
#include <numbers>

#include "clkit/runtime/kernel.hpp"
#include "fft/filter.hpp"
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
  const double det = c.xx * c.yy - c.xy * c.xy;
  std::vector<T> samples;
  for (Index row = -reach_y; row <= reach_y; ++row) {
    for (Index column = -reach_x; column <= reach_x; ++column) {
      const auto y = static_cast<double>(row);
      const auto x = static_cast<double>(column);
      const double exponent = (c.yy * x * x - 2 * c.xy * x * y + c.xx * y * y) / (2 * det);
      samples.push_back(static_cast<T>(std::exp(-exponent) / (2 * pi * std::sqrt(det))));
    }
  }
  spec.kernel = queue.upload(samples, {2 * reach_y + 1, 2 * reach_x + 1}).raw();
}

}  // namespace

template <class T>
struct GaussianSmoothing<T>::Plan {
  Shape shape;
  T gain;
  std::unique_ptr<Filter> filter = {};  // None for a kernel of no width.
  // Applies the gain and keeps the gaps, where no response does.
  std::optional<Kernel<View<const T>, View<const T>, View<T>, T>> keep_gaps = {};
};

template <class T>
GaussianSmoothing<T>::GaussianSmoothing(Queue& queue, const Shape& shape, const Covariance& kernel,
                                        const SmoothingOptions& options)
    : plan_(new Plan{shape, static_cast<T>(options.gain)}) {
  if (shape.size() < 2) fail("beam: an image needs two axes, not shape {}", to_string(shape));
  require_not_empty("beam: the image", shape);
  require_covariance(kernel);
  if (!std::isfinite(plan_->gain)) fail("beam: the gain must be finite, not {}", options.gain);

  constexpr bool is_double = std::is_same_v<T, double>;
  const double sigmas = is_double ? 8.5 : 5.8;
  const FilterAxis y =
      describe_axis(shape.end()[-2], kernel.yy, conditional_variance(kernel.yy, kernel.xx, kernel.xy), sigmas,
                    options.edges);
  const FilterAxis x =
      describe_axis(shape.end()[-1], kernel.xx, conditional_variance(kernel.xx, kernel.yy, kernel.xy), sigmas,
                    options.edges);

  // Padding by a kernel far wider than the image would cost more than sampling the part that matters.
  const bool dwarfs_image = options.edges == Edges::zero && y.band_limit < 0.5 && x.band_limit < 0.5 &&
                            (y.highest > 2 * y.input + 256 || x.highest > 2 * x.input + 256);
  FilterSpec spec{.label = "beam",
                  .is_double = is_double,
                  .planes = element_count(shape) / (y.input * x.input),
                  .axes = {y, x},
                  .engine = options.engine,
                  .interpolates = true};
  const bool has_width = kernel.xx + kernel.yy > 0;
  if (dwarfs_image) {
    use_samples<T>(queue, kernel, spec);
  } else {
    spec.response = "ops/gaussian_response.cl";
    spec.parameters = response_parameters(kernel);
    spec.gain = options.gain;
  }
  if (has_width) plan_->filter = Filter::make(queue, spec);
  if (dwarfs_image || !has_width) {
    plan_->keep_gaps.emplace(queue.context(), KernelSpec{embedded("ops/keep_gaps.cl"), "keep_gaps",
                                                         lane_defines<T>(queue.device(), 1)});
  }
}

template <class T>
GaussianSmoothing<T>::GaussianSmoothing(GaussianSmoothing&&) noexcept = default;
template <class T>
GaussianSmoothing<T>& GaussianSmoothing<T>::operator=(GaussianSmoothing&&) noexcept = default;
template <class T>
GaussianSmoothing<T>::~GaussianSmoothing() = default;

template <class T>
void GaussianSmoothing<T>::operator()(Queue& queue, const View<const T>& input, const View<T>& output) {
  require_shape("beam: the input", input.raw(), plan_->shape);
  require_shape("beam: the output", output.raw(), plan_->shape);
  require_separate("beam", input.raw(), output.raw());
  if (plan_->filter) (*plan_->filter)(queue, input.raw(), output.raw());
  if (!plan_->keep_gaps) return;
  for_each_slab({input.layout(), output.layout()}, 0, 3, [&](const std::vector<Layout>& slabs) {
    const View<const T> original = input.with(slabs[0]);
    const View<T> result = output.with(slabs[1]);
    (*plan_->keep_gaps)(queue, over(slabs[0]), original, plan_->filter ? View<const T>{result} : original,
                        result, plan_->gain);
  });
}

template class GaussianSmoothing<float>;
template class GaussianSmoothing<double>;

}  // namespace clkit
