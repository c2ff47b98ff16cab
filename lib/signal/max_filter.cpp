#include "clkit/signal/max_filter.hpp"

#include <algorithm>

#include "ops/instantiate.hpp"
#include "ops/sweep.hpp"
#include "runtime/call.hpp"
#include "runtime/fail.hpp"
#include "signal/max_passes.hpp"

namespace clkit {
namespace {

constexpr int pass_cost = 8;  // In offsets that could be looked up instead.
constexpr int gpu_group_size = 128;
constexpr int gpu_group_width = 32;
constexpr int gpu_rows = 4;
constexpr int block_columns = 4;

/// The last three values, with `filler` for any that are missing.
Point as_point(const Shape& values, Index filler) {
  Point point{filler, filler, filler};
  std::copy_n(values.rbegin(), std::min<std::size_t>(3, values.size()), point.rbegin());
  return point;
}

cl_int4 as_int4(const Point& point) { return {{narrow(point[2]), narrow(point[1]), narrow(point[0]), 0}}; }

/// From `low` up to but without `high`.
struct Region {
  Point low;
  Point high;

  void include(const Region& other) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], other.low[axis]);
      high[axis] = std::max(high[axis], other.high[axis]);
    }
  }
  [[nodiscard]] Region moved(const Point& by) const {
    return {{low[0] + by[0], low[1] + by[1], low[2] + by[2]},
            {high[0] + by[0], high[1] + by[1], high[2] + by[2]}};
  }
  /// All that these offsets reach from here.
  [[nodiscard]] Region reached(const std::vector<Point>& offsets) const {
    Region all = moved(offsets.front());
    for (const Point& offset : offsets) all.include(moved(offset));
    return all;
  }
  [[nodiscard]] Region in_whole_lanes(int lanes) const {
    return {low, {high[0], high[1], low[2] + round_up(high[2] - low[2], lanes)}};
  }
};

/// What each pass computes: the image, or as much of a table as later passes read.
std::vector<Region> regions_of(const std::vector<MaxPass>& passes, const Point& image, int lanes) {
  std::vector<Region> regions(passes.size());
  Region read{};
  for (std::size_t n = passes.size(); n-- > 0;) {
    regions[n] = (passes[n].is_result ? Region{{}, image} : read).in_whole_lanes(lanes);
    const Region reached = regions[n].reached(passes[n].offsets);
    if (!passes[n].is_result || n + 1 == passes.size()) read = reached;
    read.include(reached);
  }
  // Until a pass mixes rows, a table's rows beyond the image follow from the others as the input's do.
  for (const int axis : {0, 1}) {
    for (std::size_t n = 0; n < passes.size(); ++n) {
      if (passes[n].is_result) continue;
      if (std::ranges::any_of(passes[n].offsets, [&](const Point& offset) { return offset[axis] != 0; }))
        break;
      regions[n].low[axis] = 0;
      regions[n].high[axis] = image[axis];
    }
  }
  return regions;
}

/// Rows start on a cache line, and do not all fall into the same sets of a cache.
Layout table_layout(Index planes, const Region& region) {
  const Index width = region.high[2] - region.low[2];
  const Index pitch = width < 256 ? width : round_up(width, 32) | 32;
  return Layout::row_major({planes, region.high[0] - region.low[0], region.high[1] - region.low[1], pitch})
      .sliced(3, 0, width);
}

/// A view with at least three axes.
RawView as_volumes(RawView view) {
  while (view.layout.rank() < 3) {
    view.layout.shape.insert(view.layout.shape.begin(), 1);
    view.layout.strides.insert(view.layout.strides.begin(), 0);
  }
  return view;
}

}  // namespace

Shape footprint_centre(const Shape& input_shape, const Footprint& footprint,
                       const MaxFilterOptions& options) {
  const std::vector<Index>& origin = options.origin;
  Shape centre = footprint.shape();
  if (centre.size() > input_shape.size()) {
    fail("a footprint of shape {} has more axes than an input of shape {}", to_string(centre),
         to_string(input_shape));
  }
  if (origin.size() > 1 && origin.size() != centre.size())
    fail("the origin has {} numbers, but the footprint has shape {}", origin.size(), to_string(centre));
  for (std::size_t axis = 0; axis < centre.size(); ++axis) {
    const Index extent = centre[axis];
    const Index shift = origin.empty() ? 0 : origin[axis % origin.size()];
    if (shift < -(extent / 2) || shift > (extent - 1) / 2) {
      fail("the origin must be from {} to {} along a footprint's axis of {}, not {}", -(extent / 2),
           (extent - 1) / 2, extent, shift);
    }
    centre[axis] = extent / 2 + shift;
  }
  return centre;
}

template <class T>
struct MaxFilter<T>::Plan {
  struct Pass {
    int target;  ///< Of `tables`, or -1 for the output.
    Layout table;
    cl_int first_offset;
    cl_int offset_count;
    cl_int4 lowest;
    cl_int4 highest;
  };

  Plan(Queue& queue, Shape input_shape, const Footprint& footprint, const MaxFilterOptions& settings)
      : shape(std::move(input_shape)), options(settings) {
    const Point centre = as_point(footprint_centre(shape, footprint, options), 0);
    Point image = as_point(shape, 1);
    std::vector<MaxPass> all = max_passes(footprint, centre, image, options.edges, pass_cost);
    if (image[2] < 32 && std::ranges::max(image) >= 4 * image[2]) {
      // Short rows leave most lanes idle, so the tables are transposed. The first is a plain copy.
      swept_axis = image[0] > image[1] ? 0 : 1;
      all.insert(all.begin(), {{Point{}}});
      std::swap(image[swept_axis], image[2]);
      for (MaxPass& pass : all) {
        for (Point& offset : pass.offsets) std::swap(offset[swept_axis], offset[2]);
      }
    }
    build_kernel(queue.context(), image);
    lay_out(queue, all, regions_of(all, image, queue.device().lanes<T>()),
            element_count(shape) / (image[0] * image[1] * image[2]));
  }

  void build_kernel(const Context& context, const Point& image) {
    const int lanes = context.device().lanes<T>();
    const bool is_flat = image[1] < 8;
    // Narrow coordinates spare a GPU's registers. Tables and their periods span a few images at most.
    const char* coordinate = lanes == 1 && std::ranges::max(image) <= 1 << 27 ? "int" : "long";
    const int rows = is_flat ? 1 : lanes > 1 || sizeof(T) == sizeof(double) ? 2 : gpu_rows;
    const int repeats = lanes > 1 ? 64 : 1;
    // Narrow images get taller groups, in three classes.
    const int useful_width = image[2] <= 32   ? gpu_group_width / 4
                             : image[2] <= 64 ? gpu_group_width / 2
                                              : gpu_group_width;
    kernel = {context, lanes > 1 ? 1 : gpu_group_size, [&](int group_size) {
                const int width = is_flat ? group_size : std::min(group_size, useful_width);
                group_columns = Index{width} * lanes * block_columns * repeats;
                group_rows = Index{group_size} / width * rows;
                return KernelSpec{
                    embedded("signal/take_maxima.cl"), "take_maxima",
                    lane_defines<T>(context.device(), lanes) + Defines{{"GROUP_WIDTH", width},
                                                                       {"ROWS", rows},
                                                                       {"COLUMNS", block_columns},
                                                                       {"REPEATS", repeats},
                                                                       {"COORDINATE", coordinate}},
                    "max filter"};
              }};
  }

  void lay_out(Queue& queue, const std::vector<MaxPass>& all, const std::vector<Region>& regions,
               Index planes) {
    std::vector<cl_int4> list;
    std::array<Index, 2> sizes{};
    int source = -1;
    Point source_corner{};
    for (std::size_t n = 0; n < all.size(); ++n) {
      const Point& corner = regions[n].low;
      const Point shift{corner[0] - source_corner[0], corner[1] - source_corner[1],
                        corner[2] - source_corner[2]};
      const Region start{shift, shift};
      const Region bounds = start.reached(all[n].offsets);
      const int target = all[n].is_result ? -1 : source == 0 ? 1 : 0;
      passes.push_back({target, table_layout(planes, regions[n]), static_cast<cl_int>(list.size()),
                        static_cast<cl_int>(all[n].offsets.size()), as_int4(bounds.low),
                        as_int4(bounds.high)});
      for (const Point& offset : all[n].offsets) list.push_back(as_int4(start.moved(offset).low));
      if (target < 0) continue;
      sizes[target] = std::max(sizes[target], passes.back().table.highest() + 1);
      source = target;
      source_corner = corner;
    }
    offsets = queue.upload(list, {std::ssize(list)});
    for (int n = 0; n < 2 && sizes[n] > 0; ++n) tables[n] = {queue.context(), {sizes[n]}};
  }

  void run(Queue& queue, RawView input, RawView output) {
    for (Layout* layout : {&input.layout, &output.layout}) {
      std::swap(layout->shape[1 + swept_axis], layout->shape[3]);
      std::swap(layout->strides[1 + swept_axis], layout->strides[3]);
    }
    RawView from = input;
    bool has_result = false;
    for (const Pass& pass : passes) {
      const RawView to = pass.target < 0
                             ? output
                             : tables[pass.target].raw().with(pass.table.sliced(0, 0, input.layout.shape[0]));
      const Shape& extents = to.layout.shape;
      const Index across = ceil_div(extents[3], group_columns);
      const Index down = ceil_div(extents[2], group_rows);
      call(kernel, queue, {.items = {extents[0] * extents[1] * down * across * kernel.group_size()}}, from,
           to, offsets.native(), pass.first_offset, pass.offset_count, pass.lowest, pass.highest,
           static_cast<cl_int>(options.edges), static_cast<T>(options.outside),
           cl_int{has_result && pass.target < 0}, static_cast<cl_uint>(across), static_cast<cl_uint>(down));
      has_result = has_result || pass.target < 0;
      if (pass.target >= 0) from = to;
    }
  }

  Shape shape;
  MaxFilterOptions options;
  int swept_axis = 2;  ///< Of z, y and x, the one that the kernel sees last.
  RawKernel kernel;
  Index group_rows = 1;
  Index group_columns = 1;
  std::vector<Pass> passes;
  Array<cl_int4> offsets;
  std::array<Array<T>, 2> tables;
};

template <class T>
MaxFilter<T>::MaxFilter(Queue& queue, const Shape& shape, const Footprint& footprint,
                        const MaxFilterOptions& options) {
  require_not_empty("max filter: the input", shape);
  plan_ = std::make_unique<Plan>(queue, shape, footprint, options);
}

template <class T>
void MaxFilter<T>::operator()(Queue& queue, const View<const T>& input, const View<T>& output) {
  require_shape("max filter: the input", input.raw(), plan_->shape);
  require_shape("max filter: the output", output.raw(), plan_->shape);
  require_separate("max filter", input.raw(), output.raw());
  for_each_view_slab({as_volumes(input.raw()), as_volumes(output.raw())}, 3, 4,
                     [&](const RawViews& slab) { plan_->run(queue, slab[0], slab[1]); });
}

template <class T>
struct PeakFinder<T>::Plan {
  Plan(Queue& queue, Index room)
      : kernel(queue.context(), sizeof(T), {embedded("signal/list_peaks.cl"), "list_peaks", {}, "peaks"}, 4),
        count(queue.context(), {1}),
        indices(queue.context(), {room}),
        values(queue.context(), {room}) {}

  /// Halves the views for as long as their peaks do not fit. `first` is the index of their first element.
  void find(Queue& queue, const RawViews& views, Index first, T threshold, const PeakSink& take) {
    const Shape& shape = views[0].layout.shape;
    if (element_count(shape) <= std::numeric_limits<cl_uint>::max()) {
      queue.upload(std::vector<cl_uint>{0}, count);
      kernel(queue, views, 2 * sizeof(T), threshold, count.native(), static_cast<cl_uint>(indices.size()),
             indices.native(), values.native());
      const Index found = queue.download(count)[0];
      if (found == 0) return;
      if (found <= indices.size()) return take(sorted_peaks(queue, found, first));
    }
    int axis = 0;
    while (shape[axis] == 1) ++axis;
    const Index half = shape[axis] / 2;
    for (const Index start : {Index{0}, half}) {
      RawViews part = views;
      for (RawView& view : part)
        view.layout = view.layout.sliced(axis, start, start == 0 ? half : shape[axis] - half);
      find(queue, part, first + element_count(shape) / shape[axis] * start, threshold, take);
    }
  }

  std::vector<Peak> sorted_peaks(Queue& queue, Index found, Index first) const {
    const std::vector<cl_uint> places = queue.download(indices.sliced(0, 0, found));
    const std::vector<T> heights = queue.download(values.sliced(0, 0, found));
    std::vector<Peak> peaks(found);
    for (Index n = 0; n < found; ++n) peaks[n] = {first + places[n], heights[n]};
    std::ranges::sort(peaks, {}, &Peak::index);
    return peaks;
  }

  SweepKernel kernel;
  Array<cl_uint> count;
  Array<cl_uint> indices;
  Array<T> values;
};

template <class T>
PeakFinder<T>::PeakFinder(Queue& queue, Index usual_size)
    : plan_(std::make_unique<Plan>(queue, std::clamp<Index>(usual_size / 64, 1 << 8, 1 << 18))) {}

template <class T>
void PeakFinder<T>::operator()(Queue& queue, const View<const T>& image, const View<const T>& maxima,
                               T threshold, const PeakSink& take) {
  require_not_empty("peaks: the image", image.shape());
  require_shape("peaks: the maxima", maxima.raw(), image.shape());
  if (queue.context().is_dry_run()) return;
  Index first = 0;
  for_each_view_slab({as_volumes(image.raw()), as_volumes(maxima.raw())}, 3, SweepKernel::rank,
                     [&](const RawViews& slab) {
                       plan_->find(queue, slab, first, threshold, take);
                       first += slab[0].layout.size();
                     });
}

CLKIT_INSTANTIATE_PLAN(MaxFilter);
CLKIT_INSTANTIATE_PLAN(PeakFinder);

}  // namespace clkit
