#include "radio/plane_transform.hpp"

#include <cmath>
#include <numbers>

#include "radio/sample_list.hpp"
#include "runtime/call.hpp"

namespace clkit::radio {
namespace {

// Keeps the cells of a column from sharing a few cache sets, and has room for the last strip's spare columns.
constexpr Index row_padding = 32;

/// One over the kernel's transform at each pixel of an axis, with the signs that centre the grid.
template <class T>
Array<T> untapering(Queue& queue, const GriddingKernel& kernel, Index pixels, Index cells) {
  std::vector<T> factors(pixels + row_padding);
  for (Index i = 0; i < pixels; ++i) {
    const Index offset = i - pixels / 2;
    const double taper = kernel.transform(static_cast<double>(offset) / static_cast<double>(cells));
    factors[i] = static_cast<T>((offset % 2 == 0 ? 1 : -1) / taper);
  }
  return queue.upload(factors, {std::ssize(factors)});
}

/// Of which only samples first ... end - 1 exist, with positions counted from the first.
Lines windowed(Lines lines, Index first, Index end) {
  lines.position.offset = -first;
  lines.extent = end - first;
  return lines;
}

}  // namespace

template <class T>
PlaneTransform<T>::PlaneTransform(Queue& queue, const SkyGrid& sky, const GriddingScheme& scheme,
                                  bool divides_by_n)
    : sky_(sky),
      scheme_(scheme),
      divides_by_n_(divides_by_n),
      strip_(queue.device().vector_bytes > 0 ? 16 : 32),
      columns_(round_up(sky.width, strip_)),
      grid_(RawView::allocate(queue.context(), {scheme.height, scheme.width + row_padding}, 2 * sizeof(T))),
      half_steps_(queue.context(), {columns_ * (sky.height / 2 + 1)}),
      row_factors_(untapering<T>(queue, scheme.kernel, sky.height, scheme.height)),
      column_factors_(untapering<T>(queue, scheme.kernel, sky.width, scheme.width)),
      divide_by_taper_(queue.context(), {embedded("radio/taper.cl"), "divide_by_taper",
                                         lane_defines<T>(queue.device(), queue.device().lanes<T>()) +
                                             Defines{{"STRIP", strip_}}}),
      to_image_(make_direction(queue, true)) {
  const Shape& rows = to_image_.rows.scratch_shape();
  const Shape& columns = to_image_.columns.scratch_shape();
  // Both directions split their lines alike.
  scratch_ = RawView::allocate(queue.context(), {std::max(element_count(rows), element_count(columns))},
                               2 * sizeof(T));
  // The last strip's spare columns are transformed too, and should hold numbers.
  clear(queue, grid_);
  upload_half_steps(queue);
}

template <class T>
auto PlaneTransform<T>::make_direction(Queue& queue, bool inverse) const -> Direction {
  Hooks hooks{.defines = {{"STRIP", strip_}}};
  (inverse ? hooks.dest : hooks.source) = "radio/layer_hooks.cl";
  const bool is_double = sizeof(T) == sizeof(double);
  return {{queue,
           {inverse ? "grid to rows" : "rows to grid",
            is_double,
            {scheme_.height, scheme_.width},
            1,
            false,
            inverse}},
          {queue,
           {inverse ? "rows to image" : "image to rows",
            is_double,
            {scheme_.height, columns_},
            0,
            false,
            inverse,
            1,
            hooks}}};
}

template <class T>
auto PlaneTransform<T>::half_step(double depth) const -> HalfStep {
  const double turns = (scheme_.depth / 2 - depth) / (2 * scheme_.planes_per_w);
  const double scaled = turns * (sizeof(T) == 4 ? 0x1p32 : 0x1p64);
  return static_cast<HalfStep>(static_cast<cl_long>(scaled + std::copysign(0.5, scaled)));
}

template <class T>
void PlaneTransform<T>::upload_half_steps(Queue& queue) {
  if (queue.context().is_dry_run()) return;
  constexpr HalfStep beyond_horizon = HalfStep{1} << (8 * sizeof(T) - 1);
  const Index rows = sky_.height / 2 + 1;
  const Index middle = sky_.width / 2;
  std::vector<HalfStep> steps(half_steps_.size(), beyond_horizon);
  for (Index first = 0; first <= middle; first += strip_) {
    for (Index y = 0; y < rows; ++y) {
      for (Index offset = first; offset < std::min(first + strip_, middle + 1); ++offset) {
        const double depth =
            depth_at(static_cast<double>(offset) * sky_.pixel_l, static_cast<double>(y) * sky_.pixel_m);
        if (depth >= 1) continue;
        deepest_ = std::max(deepest_, depth);
        const HalfStep step = half_step(depth);
        for (const Index x : {middle - offset, middle + offset}) {
          if (x < sky_.width) steps[(x / strip_ * rows + y) * strip_ + x % strip_] = step;
        }
      }
    }
  }
  queue.upload(steps, half_steps_);
}

template <class T>
Array<T> PlaneTransform<T>::make_strips(Queue& queue) const {
  Array<T> strips{queue.context(), {sky_.height * columns_}};
  clear(queue, strips.raw());
  return strips;
}

template <class T>
void PlaneTransform<T>::transform(Queue& queue, bool inverse, Index plane, const CellBox& box,
                                  const View<T>& strips) {
  const Index left = scheme_.width / 2 - sky_.width / 2;
  const Index top = scheme_.height / 2 - sky_.height / 2;
  const Lines rows = Lines::along(
      grid_.with(grid_.layout.sliced(0, box.y, box.y_end - box.y).sliced(1, 0, scheme_.width)), 1);
  const Lines columns = Lines::along(grid_.with(grid_.layout.sliced(1, left, columns_)), 0);
  const Lines cells = windowed(rows, box.x, box.x_end);
  const Lines pixels_of_rows = windowed(rows, left, left + sky_.width);
  const Lines cells_of_columns = windowed(columns, box.y, box.y_end);
  // The hook reaches the image, and needs only the positions.
  const Lines pixels = windowed(columns, top, top);

  const Gate gate{.hooks = {.buffers = {strips.native(), half_steps_.native()},
                            .integers = {sky_.height, scheme_.half_steps(plane)}}};
  PassLaunches launches;
  if (inverse) {
    to_image_.rows.plan(cells, pixels_of_rows, scratch_, gate, launches);
    to_image_.columns.plan(cells_of_columns, pixels, scratch_, gate, launches);
  } else {
    to_grid_->columns.plan(pixels, cells_of_columns, scratch_, gate, launches);
    to_grid_->rows.plan(pixels_of_rows, cells, scratch_, gate, launches);
  }
  enqueue(queue, launches, gate);
}

template <class T>
void PlaneTransform<T>::add_to_image(Queue& queue, Index plane, const CellBox& box, const View<T>& strips) {
  transform(queue, true, plane, box, strips);
}

template <class T>
void PlaneTransform<T>::from_image(Queue& queue, Index plane, const CellBox& box, const View<T>& strips) {
  transform(queue, false, plane, box, strips);
}

template <class T>
void PlaneTransform<T>::divide_by_taper(Queue& queue, const RawView& image, const View<T>& strips,
                                        double scale, bool takes_out) {
  const GriddingKernel& kernel = scheme_.kernel;
  const struct {
    T scale, beta, angle_a_turn, lowest_n, n_a_turn;
    HalfStep lowest_step;
  } taper{static_cast<T>(scale),
          static_cast<T>(scheme_.has_planes ? kernel.beta() : 0),
          static_cast<T>(2 * std::numbers::pi * kernel.support()),
          static_cast<T>(1 - deepest_),
          static_cast<T>(divides_by_n_ ? 2 * scheme_.planes_per_w : 0),
          half_step(deepest_)};
  call(divide_by_taper_, queue, {.items = {columns_ / queue.device().lanes<T>(), sky_.height}}, taper, image,
       strips.native(), cl_int{takes_out}, half_steps_.native(), row_factors_.native(),
       column_factors_.native());
}

template <class T>
void PlaneTransform<T>::take_image(Queue& queue, const View<T>& strips, double scale, const View<T>& image) {
  divide_by_taper(queue, image.raw(), strips, scale, true);
}

template <class T>
void PlaneTransform<T>::put_image(Queue& queue, const View<const T>& image, const View<T>& strips) {
  if (!to_grid_) to_grid_ = make_direction(queue, false);
  divide_by_taper(queue, image.raw(), strips, 1, false);
}

template class PlaneTransform<float>;
template class PlaneTransform<double>;

}  // namespace clkit::radio
