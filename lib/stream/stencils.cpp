#include "clkit/stream/stencils.hpp"

#include <algorithm>

#include "stream/frame.hpp"

namespace clkit::stream {
namespace {

/// Calls `make` with a float or a double.
template <class Make>
auto in_precision(bool is_double, Make make) {
  return is_double ? make(double{}) : make(float{});
}

/// Puts the peaks of a frame's blocks, which come in row-major order, into the order of the array.
class PeakOrder {
 public:
  PeakOrder(Frame frame, Shape shape, PeakSink take)
      : frame_(std::move(frame)), shape_(std::move(shape)), take_(std::move(take)) {}

  /// Calls find(block, sink) with the block's fresh part cut down to the array.
  void add(const Block& block, const std::function<void(const Block&, const PeakSink&)>& find) {
    Block part = block;
    Box& box = part.fresh;
    Shape corner(shape_.size());  // In the array.
    Shape last(shape_.size());
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      const Index start = box.corner[axis] + frame_.input_corner[axis];
      corner[axis] = std::max<Index>(start, 0);
      last[axis] = std::min(start + box.extent[axis], shape_[axis]) - 1;
      if (last[axis] < corner[axis]) return;
      box.corner[axis] += corner[axis] - start;
      box.extent[axis] = last[axis] - corner[axis] + 1;
    }
    const Index size = element_count(box.extent);
    const Index first = in_array(corner, box.extent, 0);
    const Index end = in_array(corner, box.extent, size - 1) + 1;
    const bool is_next = first == done_ && end == first + size;
    find(part, [&](std::span<const Peak> peaks) {
      for (const Peak& peak : peaks)
        waiting_.push_back({in_array(corner, box.extent, peak.index), peak.value});
      if (is_next) hand_on();
    });
    done_ += size;
    if (done_ != end) return;
    std::ranges::sort(waiting_, {}, &Peak::index);
    hand_on();
  }

 private:
  [[nodiscard]] Index in_array(const Shape& corner, const Shape& extent, Index in_box) const {
    Index index = 0;
    Index stride = 1;
    for (std::size_t axis = shape_.size(); axis-- > 0; in_box /= extent[axis], stride *= shape_[axis])
      index += (corner[axis] + in_box % extent[axis]) * stride;
    return index;
  }

  void hand_on() {
    if (!waiting_.empty()) take_(waiting_);
    waiting_.clear();
  }

  Frame frame_;
  Shape shape_;
  PeakSink take_;
  Index done_ = 0;
  std::vector<Peak> waiting_;
};

Operation with_peaks(Operation filter, const std::shared_ptr<PeakOrder>& order, double threshold,
                     bool is_double) {
  filter.plan = [=, plan = filter.plan](Queue& queue, const Shape& shape) {
    return in_precision(is_double, [&]<class T>(T) -> BlockFunction {
      const auto finder = std::make_shared<PeakFinder<T>>(queue, element_count(shape));
      return [=, run = plan(queue, shape)](Queue& on, const Block& block) {
        run(on, block);
        order->add(block, [&](const Block& part, const PeakSink& take) {
          (*finder)(on, part.fresh_part(part.input<T>()), part.fresh_part(part.output<T>()),
                    static_cast<T>(threshold), take);
        });
      };
    });
  };
  return filter;
}

/// Makes each block's function from a TotalVariation and `use(plan, queue, block, values)`.
template <class Use>
Operation variation_operation(const Shape& shape, const TotalVariationOptions& settings, bool is_double,
                              std::optional<Index> halo, Use use) {
  const int rank = static_cast<int>(shape.size());
  std::vector<AxisUse> axes = same_axes(rank);
  for (int axis = std::max(0, rank - settings.rank); axis < rank; ++axis)
    axes[axis] = halo ? AxisUse{axis, *halo, true} : AxisUse{};
  const auto plan = [=](Queue& queue, const Shape& block_shape) {
    return in_precision(is_double, [&]<class T>(T) -> BlockFunction {
      const auto variation = std::make_shared<TotalVariation<T>>(queue, block_shape, settings);
      return [=](Queue& on, const Block& block) { use(variation, on, block, block.input<T>()); };
    });
  };
  return {shape, axes, plan, true};
}

}  // namespace

Operation max_filtering(const Shape& shape, const Footprint& footprint, const MaxFilterOptions& settings,
                        bool is_double) {
  const Shape centre = footprint_centre(shape, footprint, settings);
  std::vector<AxisUse> axes = same_axes(static_cast<int>(shape.size()));
  for (int axis = -footprint.rank(); axis < 0; ++axis) {
    AxisUse& use = axes.end()[axis];
    use.halo = std::max(centre.end()[axis], footprint.shape().end()[axis] - 1 - centre.end()[axis]);
    if (use.halo > 0 && settings.edges == Extension::wrap) use = {};
  }
  const auto plan = [=](Queue& queue, const Shape& block_shape) {
    return in_precision(is_double, [&]<class T>(T) -> BlockFunction {
      const auto filter = std::make_shared<MaxFilter<T>>(queue, block_shape, footprint, settings);
      return [=](Queue& on, const Block& block) { (*filter)(on, block.input<T>(), block.output<T>()); };
    });
  };
  return {shape, axes, plan};
}

Usage max_filter(Queue& queue, const Footprint& footprint, const MaxFilterOptions& settings,
                 const PeakSearch& peaks, const Port& input, const Port& output,
                 const PipelineOptions& options) {
  const auto operations = [&](const Frame& frame, const MaxFilterOptions& in_frame) -> Operations {
    Operation filter = max_filtering(frame.shape, footprint, in_frame, options.is_double);
    if (!peaks.take) return {filter};
    return {with_peaks(filter, std::make_shared<PeakOrder>(frame, input.shape, peaks.take), peaks.threshold,
                       options.is_double)};
  };
  const Frame plain{input.shape, Shape(input.shape.size()), Shape(input.shape.size())};
  std::vector<Route> routes{[&](const MakeScratch&) {
    return Passes{{input, operations(plain, settings), output}};
  }};
  const auto wrapped_by_frame = [&](const MakeScratch& scratch) {
    const Shape centre = footprint_centre(input.shape, footprint, settings);
    Frame frame = plain;
    for (int axis = -footprint.rank(); axis < 0; ++axis) {
      frame.shape.end()[axis] += footprint.shape().end()[axis] - 1;
      frame.input_corner.end()[axis] = frame.output_corner.end()[axis] = -centre.end()[axis];
    }
    frame.wraps = true;
    return passes_in_frame(frame, input, operations(frame, {Extension::nearest, 0, settings.origin}), output,
                           scratch, options.is_double);
  };
  if (settings.edges == Extension::wrap) routes.emplace_back(wrapped_by_frame);
  return run_first_fitting(queue, routes, options);
}

Operation denoising(const Shape& shape, const TotalVariationOptions& settings, bool is_double) {
  settings.validate();
  std::optional<Index> halo;
  if (settings.tolerance == 0) halo = settings.iterations - 1;
  if (settings.weight == 0) halo = 0;
  return variation_operation(shape, settings, is_double, halo,
                             [](const auto& variation, Queue& queue, const Block&, const auto& values) {
                               (*variation)(queue, values, values);
                               variation->iterations(queue);
                             });
}

Usage denoise_in_tiles(Queue& queue, const TotalVariationOptions& settings, const Port& input,
                       const Port& output, const PipelineOptions& options) {
  settings.validate();
  const Shape shape(input.shape.end() - std::min<Index>(settings.rank, std::ssize(input.shape)),
                    input.shape.end());
  Usage total;
  const auto run = [&](const Port& from, const Operation& operation, const Port& to) {
    const Usage usage = Pipeline{queue}.run(from, {&operation, 1}, to, options);
    total = followed_by(total, usage);
  };
  // Halos grow with the iterations, so a survey first tries whether few will do.
  const auto iterations_of = [&](const Port& plane) {
    TotalVariationOptions trial = settings;
    for (trial.iterations = 32;; trial.iterations *= 2) {
      trial.iterations = std::min(trial.iterations, settings.iterations);
      std::function<int()> result;
      const auto survey = [&](const auto& variation, Queue& on, const Block& block, const auto& values) {
        Shape corner = block.fresh.corner;
        for (std::size_t axis = 0; axis < corner.size(); ++axis) corner[axis] -= block.corner[axis];
        variation->survey(on, values, corner, block.fresh.extent);
        result = [&queue, variation] { return variation->surveyed_iterations(queue); };
      };
      run(plane, variation_operation(shape, trial, options.is_double, trial.iterations, survey), {});
      const int found = result();
      if (found < trial.iterations || found == settings.iterations) return found;
    }
  };
  for (Index first = 0; first < element_count(input.shape); first += element_count(shape)) {
    const Port plane = input.part(first, shape);
    TotalVariationOptions fixed = settings;
    if (settings.tolerance > 0 && settings.weight > 0) fixed.iterations = iterations_of(plane);
    fixed.tolerance = 0;
    run(plane, denoising(shape, fixed, options.is_double), output.part(first, shape));
  }
  return total;
}

}  // namespace clkit::stream
