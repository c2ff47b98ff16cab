#include "plane_smoothing.hpp"

#include <cmath>
#include <map>

#include "clkit/ops/arithmetic.hpp"

namespace clkit::cli {
namespace {

using Changes = std::vector<std::optional<PlaneChange>>;

template <class T>
GaussianSmoothing<T> plan_change(Queue& queue, const Shape& shape, const PlaneChange& change,
                                 SmoothingOptions options) {
  options.gain = change.gain;
  return {queue, shape, change.covariance, options};
}

/// The change whose plan takes most memory. That goes by the kernel's widths, so of a cube's thousands only
/// one is tried for each step in them.
template <class T>
PlaneChange most_demanding(const Context& context, const Shape& plane, const Changes& changes,
                           const SmoothingOptions& options) {
  const auto step_of = [](double variance) { return std::ceil(2 * std::log2(1 + variance)); };
  std::map<std::pair<double, double>, PlaneChange> samples;
  for (const std::optional<PlaneChange>& change : changes) {
    if (change)
      samples.try_emplace({step_of(change->covariance.xx), step_of(change->covariance.yy)}, *change);
  }
  PlaneChange worst;
  Index most = -1;
  for (const auto& sample : samples) {
    const auto plan = [&](Queue& dry) { plan_change<T>(dry, plane, sample.second, options); };
    const Index bytes = stream::measure(context, plan).bytes();
    if (bytes > most) std::tie(most, worst) = std::pair{bytes, sample.second};
  }
  return worst;
}

/// Holds the plan of one plane at a time.
template <class T>
class PlaneSmoothing {
 public:
  PlaneSmoothing(Queue& queue, Shape planes, std::shared_ptr<const Changes> changes, const Shape& plane,
                 const PlaneChange& first, const SmoothingOptions& options)
      : planes_(std::move(planes)),
        changes_(std::move(changes)),
        options_(options),
        planned_(first),
        plan_(plan_change<T>(queue, plane, first, options)) {}

  void operator()(Queue& queue, const stream::Block& block) {
    smooth(queue, block.input<T>(), block.output<T>(), block.corner, 0);
  }

 private:
  /// `number` counts the whole array's planes along the axes that the views have lost.
  void smooth(Queue& queue, const View<T>& input, const View<T>& output, const Shape& corner, Index number) {
    if (input.rank() == 2) return smooth_plane(queue, input, output, (*changes_)[number]);
    const std::size_t axis = corner.size() - input.rank();
    for (Index n = 0; n < input.extent(0); ++n)
      smooth(queue, input[n], output[n], corner, number * planes_[axis] + corner[axis] + n);
  }

  void smooth_plane(Queue& queue, const View<T>& input, const View<T>& output,
                    const std::optional<PlaneChange>& change) {
    if (!change) {
      if (!scale_) scale_.emplace(queue);
      return (*scale_)(queue, output, std::numeric_limits<T>::quiet_NaN());
    }
    if (!plan_ || change->kernel != planned_.kernel || change->gain != planned_.gain) {
      plan_.reset();
      plan_ = plan_change<T>(queue, input.shape(), planned_ = *change, options_);
    }
    (*plan_)(queue, input, output);
  }

  Shape planes_;
  std::shared_ptr<const Changes> changes_;
  SmoothingOptions options_;
  PlaneChange planned_;
  std::optional<GaussianSmoothing<T>> plan_;
  std::optional<Scale<T>> scale_;
};

}  // namespace

std::vector<stream::AxisUse> smoothing_axes(const Job& job, int rank, const Changes& changes, Edges edges) {
  // A kernel under this width is cut off at the Nyquist frequency, and rings across the whole plane.
  const double least_width = job.uses_double() ? 6 : 4;
  const double sigmas = job.uses_double() ? 9 : 6;
  std::vector<stream::AxisUse> axes = stream::same_axes(rank);
  for (const std::optional<PlaneChange>& change : changes) {
    const Covariance kernel = change.value_or(PlaneChange{}).covariance;
    const bool rings = kernel.xx + kernel.yy > 0 && narrowest_width(kernel) < least_width - 1e-9;
    if (rings || edges == Edges::wrap) return stream::same_axes(rank, 2);
    for (const auto& [axis, variance] : {std::pair{rank - 2, kernel.yy}, {rank - 1, kernel.xx}}) {
      const double reach = std::min(std::ceil(sigmas * std::sqrt(variance)), 1e12);
      axes[axis] = {axis, std::max(axes[axis].halo, static_cast<Index>(reach)), true};
    }
  }
  return axes;
}

stream::Planner smoothing_planner(const Job& job, const Shape& planes, const Changes& changes,
                                  const SmoothingOptions& options) {
  if (changes.size() == 1) {
    const PlaneChange change = changes[0].value_or(PlaneChange{});
    return planner_of<GaussianSmoothing>(job, change.covariance,
                                         SmoothingOptions{options.edges, change.gain, options.engine});
  }
  const auto shared = std::make_shared<const Changes>(changes);
  const auto worst = std::make_shared<std::optional<PlaneChange>>();
  return planner(job, [=]<class T>(T, Queue& queue, const Shape& block) {
    const Shape plane(block.end() - 2, block.end());
    if (!*worst) *worst = most_demanding<T>(queue.context(), plane, *shared, options);
    return PlaneSmoothing<T>{queue, planes, shared, plane, **worst, options};
  });
}

}  // namespace clkit::cli
