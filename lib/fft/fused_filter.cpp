#include "fft/fused_filter.hpp"

#include <algorithm>

#include "fft/tables.hpp"
#include "runtime/parameters.hpp"

namespace clkit {
namespace {

// Between passes an array has the axes (plane, tile, sample, tile, sample, ...). An axis that is not
// transformed at that point has one tile.
constexpr int tile_axis(int axis) { return 1 + 2 * axis; }
constexpr int sample_axis(int axis) { return 2 + 2 * axis; }

RawView as_single_tiles(RawView view) {
  for (int axis = view.layout.rank() - 1; axis > 0; --axis) {
    view.layout.shape.insert(view.layout.shape.begin() + axis, 1);
    view.layout.strides.insert(view.layout.strides.begin() + axis, 0);
  }
  return view;
}

/// Rows start on whole cache lines, at a pitch that spreads them over the cache's sets. In twins, the
/// rows are pairs of columns. Returns the layout and the size it needs.
std::pair<Layout, Index> scratch_layout(const Shape& shape, bool in_twins) {
  Layout outer = Layout::row_major(shape);
  if (in_twins) outer = outer.moved(sample_axis(0), -1);
  Shape stored = outer.shape;
  if (in_twins) stored.end()[-2] = ceil_div(stored.end()[-2], 2);
  const Index width = stored.back() * (in_twins ? 2 : 1);
  stored.back() = width < 64 ? width : round_up(width, 16) | 16;
  Layout layout{outer.shape, Layout::row_major(stored).strides, 0};
  if (in_twins) layout.strides.back() = 2;
  return {in_twins ? layout.moved(-1, sample_axis(0)) : layout, element_count(stored)};
}

/// A run of tiles along the first axis transformed, in some planes.
struct Part {
  RawView input;
  RawView output;
  std::vector<AxisTiles> axes;
  Index first_output = 0;
};

class FusedFilter final : public Filter {
 public:
  FusedFilter(Queue& queue, const FilterSpec& spec, Tiling tiling)
      : Filter(queue, spec), tiling_(std::move(tiling)) {
    for (const AxisTiles& axis : tiling_.axes) lengths_.push_back(axis.length);
    for (int step = 0; step <= 2 * middle(); ++step) {
      const int place = place_of(step);
      passes_.emplace_back(queue,
                           tiled_pass(spec, tiling_, place, lengths_[tiling_.order[place]], step > middle()));
    }
    groups_along_planes_ = spec.rank() == 1 && spec.planes > tiling_.axes[0].tiles;
    if (spec.kernel.buffer) record_kernel(queue);
    choose_parts(queue.device());
    allocate_scratch(queue, planes_a_part_, first_part(), scratch_);
  }

 private:
  using Scratch = std::array<RawView, 2>;

  [[nodiscard]] int middle() const { return spec().rank() - 1; }
  [[nodiscard]] int place_of(int step) const { return std::min(step, 2 * middle() - step); }

  [[nodiscard]] std::vector<AxisTiles> first_part() const {
    std::vector<AxisTiles> axes = tiling_.axes;
    axes[tiling_.order[0]].tiles = tiles_a_part_;
    return axes;
  }

  /// The shape after `step`, given the shape before it.
  [[nodiscard]] Shape shape_after(int step, Shape shape, const std::vector<AxisTiles>& axes,
                                  bool pruned) const {
    const int axis = tiling_.order[place_of(step)];
    shape[tile_axis(axis)] = step < middle() ? axes[axis].tiles : 1;
    shape[sample_axis(axis)] = step < middle()
                                   ? bin_count(spec(), tiling_.order, step, lengths_[axis], pruned)
                                   : spec().axes[axis].output;
    return shape;
  }

  /// Values in the largest intermediate array, for an input of these extents.
  [[nodiscard]] Index scratch_size(Index planes, const Shape& extents,
                                   const std::vector<AxisTiles>& axes) const {
    Shape shape{planes};
    for (const Index extent : extents) shape.insert(shape.end(), {1, extent});
    Index size = 0;
    for (int step = 0; step < 2 * middle(); ++step) {
      shape = shape_after(step, shape, axes, false);
      size = std::max(size, scratch_layout(shape, tiling_.in_twins).second);
    }
    return size;
  }

  [[nodiscard]] Shape input_extents() const {
    Shape extents;
    for (const FilterAxis& axis : spec().axes) extents.push_back(axis.input);
    return extents;
  }

  /// A CPU works in parts that stay in its cache. A GPU needs large launches, so there parts only bound
  /// the memory.
  void choose_parts(const Device& device) {
    Index bytes = device.kind == DeviceKind::cpu ? (Index{2} << 20) * device.compute_units
                                                 : std::min(device.max_buffer_bytes, Index{1024} << 20);
    if (const auto kib = tuned(device, "fft.part_kib", spec().is_double))
      bytes = std::min(device.max_buffer_bytes, (Index{*kib} << 10) * device.compute_units);
    tiles_a_part_ = 1;
    const Index tile_bytes = scratch_size(1, input_extents(), first_part()) * complex_bytes(spec().is_double);
    const Index all_tiles = tiling_.axes[tiling_.order[0]].tiles;
    const Index fitting =
        tile_bytes == 0 ? all_tiles * spec().planes : std::max<Index>(bytes / tile_bytes, 1);
    tiles_a_part_ = ceil_div(all_tiles, ceil_div(all_tiles, fitting));
    planes_a_part_ = std::clamp<Index>(fitting / all_tiles, 1, spec().planes);
  }

  void allocate_scratch(Queue& queue, Index planes, const std::vector<AxisTiles>& axes, Scratch& scratch,
                        const Shape& extents = {}) const {
    const Index size = scratch_size(planes, extents.empty() ? input_extents() : extents, axes);
    scratch[0] = RawView::allocate(queue.context(), {size}, complex_bytes(spec().is_double));
    const bool one_suffices = spec().rank() == 2 && middle_is_in_place();
    scratch[1] = one_suffices ? scratch[0]
                              : RawView::allocate(queue.context(), {size}, complex_bytes(spec().is_double));
  }

  [[nodiscard]] bool middle_is_in_place() const {
    const int axis = tiling_.order[middle()];
    return tiling_.axes[axis].tiles == 1 && spec().axes[axis].input == spec().axes[axis].output;
  }

  /// Where the axis that work-groups run along lies, once `axis`'s samples are last.
  [[nodiscard]] int group_axis(int axis) const {
    if (spec().rank() == 1) return groups_along_planes_ ? 0 : 1;
    return axis == middle() ? sample_axis(axis - 1) : sample_axis(middle()) - 1;
  }

  /// The lines of `view` along `axis`, which is either in tiles of bins already or is cut into tiles.
  [[nodiscard]] Lines whole_lines(const RawView& view, int axis) const {
    return Lines::along(view, sample_axis(axis)).moved(group_axis(axis), -2);
  }

  [[nodiscard]] Lines tile_lines(const RawView& view, int axis, const AxisTiles& tiles, Index first,
                                 Index samples) const {
    Lines lines = Lines::along(view, sample_axis(axis)).resized(samples, first);
    for (Layout* layout : {&lines.memory, &lines.position}) {
      layout->shape[tile_axis(axis)] = tiles.tiles;
      layout->strides[tile_axis(axis)] = tiles.hop * layout->strides.back();
    }
    return lines.moved(group_axis(axis), -2);
  }

  /// For each line axis of the middle pass, how far a step along it moves in the spectrum.
  [[nodiscard]] std::vector<Index> middle_row_strides() const {
    const int line_axis = tiling_.order[middle()];
    Layout rows = Layout::row_major(Shape(1 + 2 * spec().rank(), 1));
    std::fill(rows.strides.begin(), rows.strides.end(), 0);
    for (int axis = 0; axis < spec().rank(); ++axis)
      rows.strides[sample_axis(axis)] = row_stride(axis, line_axis);
    return whole_lines({{}, rows}, line_axis).memory.at(-1, 0).strides;
  }

  [[nodiscard]] Lines source_lines(int step, const RawView& from, const Part& part, Run run) const {
    const int axis = tiling_.order[place_of(step)];
    const AxisTiles& tiles = part.axes[axis];
    if (step <= middle()) {
      Lines lines = tile_lines(from, axis, tiles, tiles.first, tiles.length);
      const bool kernel_wraps = tiles.first > 0;
      if (spec().axes[axis].is_periodic && (run != Run::record || kernel_wraps))
        lines.period = spec().axes[axis].input;
      return lines;
    }
    Lines lines = whole_lines(from, axis);
    const bool is_hermitian = step == 2 * middle() && !spec().is_complex && tiles.length % 2 == 1;
    if (is_hermitian) lines.extent = tiles.length;
    return is_hermitian ? lines.resized(tiles.length) : lines;
  }

  /// A record run ends at the middle pass, and is enqueued at once.
  PassLaunches plan(Queue& queue, const Part& part, const Scratch& scratch, const Gate& gate) {
    PassLaunches launches;
    RawView from = part.input;
    for (int step = 0, side = 0; step <= 2 * middle(); ++step) {
      const int axis = tiling_.order[place_of(step)];
      const AxisTiles& tiles = part.axes[axis];
      const Lines source = source_lines(step, from, part, gate.run);
      PassArguments settings = arguments(gate, lengths_);
      if (step != middle()) settings.scale = 1;
      if (step == middle()) settings.row_strides = middle_row_strides();
      settings.backwards = step % 2 == 1;
      if (step == middle() && gate.run == Run::record) {
        const std::vector<bool> varies(settings.row_strides.begin(), settings.row_strides.end());
        enqueue(queue, launches, gate);
        passes_[step].record(queue, source, varies, settings);
        return {};
      }

      if (step != middle() || !middle_is_in_place()) side = 1 - side;
      const Shape shape = shape_after(step, from.layout.shape, part.axes, gate.run == Run::data);
      from = step == 2 * middle()
                 ? part.output
                 : RawView{scratch[side].buffer, scratch_layout(shape, tiling_.in_twins).first};
      const Index first = (step == 2 * middle() ? part.first_output : 0) - tiles.keep_first;
      Lines dest = step < middle() ? whole_lines(from, axis)
                                   : tile_lines(from, axis, tiles, first, tiles.keep_first + tiles.hop);
      if (step >= middle()) dest.keep_first = tiles.keep_first;
      passes_[step].plan(source, dest, settings, launches);
    }
    return launches;
  }

  /// The kernel goes through the forward passes as a single tile.
  void record_kernel(Queue& queue) {
    Shape one_plane = spec().kernel.layout.shape;
    one_plane.insert(one_plane.begin(), 1);
    Part part{as_single_tiles(spec().kernel.with(Layout::row_major(one_plane))), {}, {}};
    for (const AxisTiles& axis : tiling_.axes)
      part.axes.push_back({.length = axis.length, .first = axis.kernel_first});
    Scratch scratch;
    allocate_scratch(queue, 1, part.axes, scratch, spec().kernel.layout.shape);
    const auto scope = queue.label("kernel spectrum");
    plan(queue, part, scratch, record_gate());
    queue.finish();
  }

  void forget_arguments() override { schedules_ = {}; }

  void filter_planes(Queue& queue, const RawView& input, const RawView& output) override {
    const AxisTiles& all = tiling_.axes[tiling_.order[0]];
    for (Index plane = 0; plane < input.layout.shape[0]; plane += planes_a_part_) {
      const Index planes = std::min(planes_a_part_, input.layout.shape[0] - plane);
      const auto some_planes = [&](const RawView& view) {
        return as_single_tiles({view.buffer, view.layout.sliced(0, plane, planes)});
      };
      Part part{some_planes(input), some_planes(output), tiling_.axes};
      for (Index tile = 0; tile < all.tiles; tile += tiles_a_part_) {
        part.first_output = tile * all.hop;
        part.axes[tiling_.order[0]].first = all.first + tile * all.hop;
        part.axes[tiling_.order[0]].tiles = std::min(tiles_a_part_, all.tiles - tile);
        with_weights(queue, [&](const Gate& gate) {
          Schedule& schedule = schedules_[gate.run == Run::data ? 0 : 1];
          schedule(queue, part.input, part.output, gate, tile,
                   [&] { return plan(queue, part, scratch_, gate); });
        });
      }
    }
  }

  Tiling tiling_;
  Shape lengths_;
  std::vector<Pass> passes_;
  bool groups_along_planes_ = false;
  Index planes_a_part_ = 1;
  Index tiles_a_part_ = 1;
  Scratch scratch_;
  std::array<Schedule, 2> schedules_;  // For the data and the weights.
};

}  // namespace

std::unique_ptr<Filter> make_fused_filter(Queue& queue, const FilterSpec& spec, Tiling tiling) {
  return std::make_unique<FusedFilter>(queue, spec, std::move(tiling));
}

}  // namespace clkit
