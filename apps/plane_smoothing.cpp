#include "plane_smoothing.hpp"

#include "clkit/ops/arithmetic.hpp"

namespace clkit::cli {
namespace {

using Changes = std::vector<std::optional<PlaneChange>>;

std::vector<Covariance> kernels_of(const Changes& changes) {
  std::vector<Covariance> kernels;
  for (const std::optional<PlaneChange>& change : changes)
    kernels.push_back(change.value_or(PlaneChange{}).covariance);
  return kernels;
}

/// Gives each plane its own kernel.
template <class T>
class PlaneSmoothing {
 public:
  PlaneSmoothing(Queue& queue, Shape planes, std::shared_ptr<const Changes> changes, const Shape& plane,
                 const SmoothingOptions& options)
      : planes_(std::move(planes)),
        changes_(std::move(changes)),
        plan_(queue, plane, kernels_of(*changes_), options) {}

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
    plan_.use(queue, change->covariance, change->gain);
    plan_(queue, input, output);
  }

  Shape planes_;
  std::shared_ptr<const Changes> changes_;
  GaussianSmoothing<T> plan_;
  std::optional<Scale<T>> scale_;
};

}  // namespace

std::vector<stream::AxisUse> smoothing_axes(const Job& job, int rank, const Changes& changes, Edges edges) {
  std::vector<stream::AxisUse> axes = stream::same_axes(rank);
  for (const Covariance& kernel : kernels_of(changes)) {
    const std::optional<Shape> reach = smoothing_reach(kernel, job.uses_double());
    if (!reach || edges == Edges::wrap) return stream::same_axes(rank, 2);
    for (const int axis : {rank - 2, rank - 1})
      axes[axis] = {axis, std::max(axes[axis].halo, reach->end()[axis - rank]), true};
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
  return planner(job, [=]<class T>(T, Queue& queue, const Shape& block) {
    return PlaneSmoothing<T>{queue, planes, shared, Shape(block.end() - 2, block.end()), options};
  });
}

}  // namespace clkit::cli
