#include "clkit/signal/total_variation.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "ops/instantiate.hpp"
#include "ops/sweep.hpp"
#include "runtime/call.hpp"
#include "runtime/fail.hpp"
#include "runtime/team.hpp"

namespace clkit {
namespace {

constexpr int steps_between_waits = 256;

/// The shape of signal/variation_steps.cl.
struct Tile {
  int components;
  int lanes;
  int levels;
  int height;
  int width;  ///< In lanes.

  template <class T>
  static Tile of(const Device& device, int rank) {
    const bool has_vectors = device.vector_bytes > 0;
    // A GPU's lanes are one wide load, so that only their ends go through local memory.
    const int lanes = has_vectors ? device.lanes<T>() : 16 / static_cast<int>(sizeof(T));
    if (rank < 3) return {.components = 2, .lanes = lanes, .levels = 4, .height = 1, .width = 32};
    const int side = has_vectors ? 32 : 16;
    Tile tile{.components = 3, .lanes = lanes, .levels = 2, .height = side, .width = side};
    const Index cell_bytes = Index{sizeof(T)} * (2 * lanes + 4) * (has_vectors ? 1 : tile.levels);
    while (cell_bytes * tile.height * tile.width > device.local_memory_bytes && tile.height > 8)
      (tile.width >= tile.height ? tile.width : tile.height) /= 2;
    return tile;
  }

  [[nodiscard]] Index count_across(Index pitch) const { return count(pitch, width, ceil_div(levels, lanes)); }
  [[nodiscard]] Index count_down(Index rows) const {
    return components == 3 ? count(rows, height, levels) : 1;
  }

 private:
  static Index count(Index extent, Index tile, Index halo) {
    return std::max<Index>(1, ceil_div(extent - 2 * halo, tile - 2 * halo));
  }
};

/// A plane's values along z, y and x. An image's rows lie along z.
Shape along_kernel_axes(const Shape& values, int rank, Index filler) {
  return {rank > 1 ? values.end()[-rank] : filler, rank == 3 ? values.end()[-2] : filler, values.back()};
}

RawView with_kernel_axes(RawView view, int rank) {
  for (Shape* values : {&view.layout.shape, &view.layout.strides}) {
    const Shape plane = along_kernel_axes(*values, rank, values == &view.layout.shape ? 1 : 0);
    values->resize(values->size() - rank);
    values->insert(values->end(), plane.begin(), plane.end());
  }
  return view;
}

cl_long4 as_long4(const Shape& zyx) { return {{zyx[2], zyx[1], zyx[0], 0}}; }

}  // namespace

void TotalVariationOptions::validate() const {
  if (!(weight >= 0) || std::isinf(weight))
    fail("the weight must be finite and not negative, not {}", weight);
  if (!(tolerance >= 0) || std::isinf(tolerance))
    fail("the tolerance must be finite and not negative, not {}", tolerance);
  if (iterations < 1 || iterations > most_iterations)
    fail("the iterations must be from 1 to {}, not {}", most_iterations, iterations);
  if (rank < 1 || rank > 3) fail("total variation takes 1 to 3 axes, not {}", rank);
}

template <class T>
struct TotalVariation<T>::Plan {
  Plan(Queue& queue, Shape input_shape, const TotalVariationOptions& settings)
      : shape(std::move(input_shape)),
        options(settings),
        rank(std::min(options.rank, static_cast<int>(shape.size()))),
        extents(along_kernel_axes(shape, rank, 1)),
        planes(element_count(shape) / element_count(extents)),
        last_step(options.weight > 0 ? options.iterations - 1 : 0),
        tile(Tile::of<T>(queue.device(), rank)),
        pitch(ceil_div(extents[2], tile.lanes)),
        load_kernel(queue.context(), sizeof(T),
                    {embedded("signal/variation_load.cl"), "variation_load", {}, "denoise: load"}, 4) {
    if (std::max(extents[0], extents[1]) > 1 << 30)
      fail("denoise: shape {} has more than {} rows or slices", to_string(shape), 1 << 30);
    const Context& context = queue.context();
    build_steps(context);
    divide(queue.device());
    build_stop(context);
    data = {context, {planes, extents[0], extents[1], pitch * tile.lanes}};
    for (Array<T>& field : fields) field = {context, {tile.components * data.size()}};
    sums = {context, {planes, tiles_a_plane(), tile.levels}};
    marks = {context, {planes, 2}};
    stops = {context, {planes}};
    faults = {context, {2}};
  }

  void build_steps(const Context& context) {
    const Defines defines =
        lane_defines<T>(context.device(), tile.lanes) + Defines{{"COMPONENTS", tile.components},
                                                                {"LEVELS", tile.levels},
                                                                {"TILE_HEIGHT", tile.height},
                                                                {"TILE_WIDTH", tile.width}};
    steps_kernel = {context, context.device().vector_bytes > 0 ? 1 : tile.height * tile.width, [&](int) {
                      return KernelSpec{embedded("signal/variation_steps.cl"), "variation_steps", defines,
                                        "denoise: steps"};
                    }};
  }

  /// Long marches spend less on their halos, but there must be enough of them to fill the device.
  void divide(const Device& device) {
    const Index across = tile.count_across(pitch);
    const Index down = tile.count_down(extents[1]);
    const Index items_a_unit = rank < 3 ? 384 : 2048;  // For images, about what the registers hold at once.
    const Index groups_a_unit = device.vector_bytes > 0 ? 8 : items_a_unit / tile.height / tile.width;
    const Index marches = std::max<Index>(1, device.compute_units * groups_a_unit / (planes * across * down));
    slices = std::clamp<Index>(ceil_div(extents[0], marches), Index{2} * tile.levels, 256);
    tiles = {{static_cast<cl_uint>(across), static_cast<cl_uint>(down),
              static_cast<cl_uint>(ceil_div(extents[0], slices)), 0}};
  }

  void build_stop(const Context& context) {
    const Device& device = context.device();
    const auto build = [&](const char* entry) {
      return RawKernel{context, device.vector_bytes > 0 ? 1 : 256, [&](int group_size) {
                         return KernelSpec{embedded("signal/variation_stop.cl"), entry,
                                           lane_defines<T>(device, 1) + Teams{group_size}.defines(device) +
                                               Defines{{"LEVELS", tile.levels}},
                                           "denoise: stop test"};
                       }};
    };
    begin_kernel = build("variation_begin");
    stop_kernel = build("variation_stop");
  }

  [[nodiscard]] Index tiles_a_plane() const { return Index{tiles.s[0]} * tiles.s[1] * tiles.s[2]; }
  [[nodiscard]] int passes_to_test() const { return static_cast<int>(ceil_div(last_step, tile.levels)); }

  /// Up to this magnitude, squares of differences over the weight are finite.
  [[nodiscard]] T limit() const {
    const double largest = std::numeric_limits<T>::max();
    const double by_weight = last_step > 0 ? std::sqrt(largest) / 8 * options.weight : largest;
    return static_cast<T>(std::min(by_weight, largest / 4));
  }

  /// Calls visit(first plane, view of rank 4).
  void for_each_part(const RawView& view, const std::function<void(Index, const RawView&)>& visit) const {
    Index first = 0;
    for_each_view_slab({with_kernel_axes(view, rank)}, 3, 4, [&](const RawViews& slab) {
      visit(first, slab[0]);
      first += slab[0].layout.shape[0];
    });
  }

  void begin(Queue& queue) {
    call(begin_kernel, queue, {.items = {planes}}, stops.native(), planes, last_step, faults.native());
  }

  void load(Queue& queue, const RawView& input) {
    require_shape("denoise: the input", input, shape);
    begin(queue);
    for_each_part(input, [&](Index first, const RawView& part) {
      load_kernel(queue, {data.sliced(0, first, part.layout.shape[0]).raw(), part}, 2 * sizeof(T), limit(),
                  faults.native());
    });
  }

  /// See the kernel. An output without a buffer only gives the shape.
  void launch_steps(Queue& queue, const RawView& output, Index first_plane, int pass, cl_mem energies,
                    const Shape& low, const Shape& high) {
    const Index arrays = output.buffer ? 2 + tile.components : 1 + 2 * tile.components;
    const double inverse_tau = 2.0 * rank;
    call(steps_kernel, queue,
         {.items = {output.layout.shape[0] * tiles_a_plane() * steps_kernel.group_size()},
          .bytes = arrays * output.layout.size() * Index{sizeof(T)}},
         data.native(), fields[0].native(), fields[1].native(), output, stops.native(), energies, first_plane,
         pass, static_cast<T>(options.weight),
         static_cast<T>(last_step > 0 ? 1 / (inverse_tau * options.weight) : 0), static_cast<T>(inverse_tau),
         pitch, tiles, static_cast<cl_int>(slices), as_long4(low), as_long4(high));
  }

  void run_pass(Queue& queue, int pass, cl_mem energies, const Shape& low, const Shape& high) {
    const RawView no_output{{}, Layout::row_major({planes, extents[0], extents[1], extents[2]}), sizeof(T)};
    launch_steps(queue, no_output, 0, pass, energies, low, high);
  }

  void test(Queue& queue, int pass, const View<T>& energies, Index tile_count, cl_mem add_to) {
    call(stop_kernel, queue, {.items = {planes * stop_kernel.group_size()}}, energies.native(),
         energies.layout().offset, tile_count, pass, static_cast<T>(options.tolerance), stops.native(),
         marks.native(), add_to);
  }

  /// Now and then, waits to see whether any plane needs this pass.
  bool goes_on(Queue& queue, int pass) const {
    if (pass == 0 || pass % (steps_between_waits / tile.levels) != 0 || queue.context().is_dry_run())
      return true;
    return std::ranges::max(checked_stops(queue)) > pass * tile.levels;
  }

  std::vector<int> checked_stops(Queue& queue) const {
    const std::vector<int> found = queue.download(faults);
    if (found[0] != 0) fail("denoise: the input has values that are not finite");
    if (found[1] != 0) {
      fail(
          "denoise: the input has values beyond {:.2g}, which is too large for a weight of {} in {} "
          "precision",
          limit(), options.weight, sizeof(T) == sizeof(float) ? "single" : "double");
    }
    return queue.download(stops);
  }

  Shape shape;
  TotalVariationOptions options;
  int rank;
  Shape extents;
  Index planes;
  int last_step;
  Tile tile;
  Index pitch;  ///< In lanes.
  Index slices = 1;
  cl_uint4 tiles{};
  SweepKernel load_kernel;
  RawKernel steps_kernel;
  RawKernel begin_kernel;
  RawKernel stop_kernel;
  Array<T> data;
  std::array<Array<T>, 2> fields;
  Array<T> sums;
  Array<T> marks;
  Array<T> history;
  Array<int> stops;
  Array<int> faults;
};

template <class T>
TotalVariation<T>::TotalVariation(Queue& queue, const Shape& shape, const TotalVariationOptions& options) {
  options.validate();
  require_not_empty("denoise: the input", shape);
  if (shape.empty()) fail("denoise: the input is a single number, with no axis");
  const double smallest = std::numeric_limits<T>::min();
  if (options.weight != 0 && (options.weight < smallest || options.weight > 0.125 / smallest))
    fail("denoise: a weight of {} is out of range for this precision", options.weight);
  plan_ = std::make_unique<Plan>(queue, shape, options);
}

template <class T>
void TotalVariation<T>::operator()(Queue& queue, const View<const T>& input, const View<T>& output) {
  Plan& plan = *plan_;
  require_shape("denoise: the output", output.raw(), plan.shape);
  plan.load(queue, input.raw());
  const bool tests = plan.options.tolerance > 0;
  const int passes = tests ? plan.passes_to_test() : plan.last_step / plan.tile.levels;
  const Shape origin(3);
  for (int pass = 0; pass < passes && plan.goes_on(queue, pass); ++pass) {
    plan.run_pass(queue, pass, tests ? plan.sums.native() : nullptr, origin, plan.extents);
    if (tests) plan.test(queue, pass, plan.sums, plan.tiles_a_plane(), nullptr);
  }
  plan.for_each_part(output.raw(), [&](Index first, const RawView& part) {
    plan.launch_steps(queue, part, first, 0, nullptr, origin, origin);
  });
}

template <class T>
std::vector<int> TotalVariation<T>::iterations(Queue& queue) const {
  std::vector<int> numbers = plan_->checked_stops(queue);
  for (int& number : numbers) ++number;
  return numbers;
}

template <class T>
void TotalVariation<T>::survey(Queue& queue, const View<const T>& part, const Shape& corner,
                               const Shape& extent) {
  Plan& plan = *plan_;
  if (plan.planes != 1 || corner.size() != plan.shape.size() || extent.size() != plan.shape.size())
    fail("denoise: a survey takes one plane, and a box with as many axes");
  if (!plan.history) {
    const Index passes = plan.passes_to_test() + 1;
    plan.history = queue.upload(std::vector<T>(passes * plan.tile.levels), {passes, plan.tile.levels});
  }
  const Shape low = along_kernel_axes(corner, plan.rank, 0);
  Shape high = along_kernel_axes(extent, plan.rank, 1);
  for (int axis = 0; axis < 3; ++axis) high[axis] += low[axis];
  plan.load(queue, part.raw());
  for (int pass = 0; pass < plan.passes_to_test() && plan.goes_on(queue, pass); ++pass) {
    plan.run_pass(queue, pass, plan.sums.native(), low, high);
    plan.test(queue, pass, plan.sums, plan.tiles_a_plane(), plan.history.native());
  }
  plan.checked_stops(queue);
}

template <class T>
int TotalVariation<T>::surveyed_iterations(Queue& queue) {
  Plan& plan = *plan_;
  if (!plan.history) fail("denoise: no part has been surveyed");
  plan.begin(queue);
  for (int pass = 0; plan.options.tolerance > 0 && pass < plan.passes_to_test() && plan.goes_on(queue, pass);
       ++pass)
    plan.test(queue, pass, plan.history[pass], 1, nullptr);
  return iterations(queue)[0];
}

CLKIT_INSTANTIATE_PLAN(TotalVariation);

}  // namespace clkit
