#include "clkit/ops/box_filter.hpp"

#include <cmath>
#include <limits>

#include "clkit/fft/fft.hpp"
#include "fft/filter.hpp"
#include "ops/instantiate.hpp"
#include "ops/mode_grid.hpp"
#include "ops/window.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

/// The same sharp-k filter with its edge halfway between the nearest modes on either side. Nothing if those
/// are so close that arithmetic of this precision could still misplace them.
std::optional<double> reach_between_shells(const PeriodicBox& box, double reach, double epsilon) {
  std::array<double, 3> steps{};
  std::array<Index, 3> last_bins{};
  for (int axis = 0; axis < box.rank(); ++axis) {
    steps[3 - box.rank() + axis] = bounded_factor<double>(box.fundamental(axis) * reach);
    last_bins[3 - box.rank() + axis] = box.shape[axis] / 2;
  }
  const auto square = [&](int axis, Index bin) {
    return std::pow(steps[axis] * static_cast<double>(bin), 2);
  };
  const double edge = 1 + tie_tolerance;
  double inside = 0.5;
  double outside = 2;
  for (Index z = 0; z <= last_bins[0]; ++z) {
    for (Index y = 0; y <= last_bins[1]; ++y) {
      const double row = square(0, z) + square(1, y);
      const double room = std::sqrt(std::max(edge - row, 0.));
      const bool keeps_row = room >= steps[2] * static_cast<double>(last_bins[2]);
      const Index last_kept = keeps_row ? last_bins[2] : static_cast<Index>(room / steps[2]);
      for (Index x = std::max<Index>(last_kept - 1, 0); x <= std::min(last_kept + 2, last_bins[2]); ++x) {
        const double mode = row + square(2, x);
        mode <= edge ? inside = std::max(inside, mode) : outside = std::min(outside, mode);
      }
    }
  }
  if (outside - inside < 64 * epsilon) return {};
  return reach / std::sqrt((inside + outside) / 2);
}

template <class T>
FilterSpec fused_spec(const PeriodicBox& box, Window window, double reach, FftEngine engine) {
  constexpr bool is_double = std::is_same_v<T, double>;
  FilterSpec spec{.label = "filter",
                  .is_double = is_double,
                  .axes = {},
                  .engine = engine,
                  .response = window_file(window)};
  const double negligible_x = window == Window::sharp_k  ? 1
                              : window == Window::tophat ? INFINITY
                              : is_double                ? 9
                                                         : 6.5;
  for (int axis = 0; axis < box.rank(); ++axis) {
    const Index extent = box.shape[axis];
    const double x_a_cycle =
        bounded_factor<double>(box.fundamental(axis) * static_cast<double>(extent) * reach);
    spec.parameters[3 - box.rank() + axis] = x_a_cycle;
    spec.axes.push_back({.input = extent,
                         .output = extent,
                         .is_periodic = true,
                         .is_compact = false,
                         .band_limit = x_a_cycle > 2 * negligible_x ? negligible_x / x_a_cycle : 0.5});
  }
  return spec;
}

}  // namespace

template <class T>
struct BoxFilter<T>::Plan {
  Shape shape;
  double radius;
  std::unique_ptr<Filter> fused = {};
  Kernel<View<T>, cl_mem, cl_uint> spoil = {};  // The fused filter counts gaps as zero.
  std::optional<BoxFilterBank<T>> exact = {};   // For a sharp edge between modes that T cannot tell apart.
};

template <class T>
BoxFilter<T>::BoxFilter(Queue& queue, const PeriodicBox& box, Window window, double radius, FftEngine engine)
    : plan_(new Plan{box.shape, radius}) {
  box.validate();
  std::optional<double> reach = window_radius(window, radius);
  if (window == Window::sharp_k) reach = reach_between_shells(box, *reach, std::numeric_limits<T>::epsilon());
  if (!reach) {
    plan_->exact.emplace(queue, box, window, engine);
    return;
  }
  plan_->fused = Filter::make(queue, fused_spec<T>(box, window, *reach, engine));
  plan_->spoil = {
      queue.context(),
      {embedded("ops/box/spoil.cl"), "spoil", lane_defines<T>(queue.device(), 1), "if NaN/spoil"}};
}

template <class T>
void BoxFilter<T>::operator()(Queue& queue, const View<const T>& input, const View<T>& output) {
  require_shape("filter: the input", input.raw(), plan_->shape);
  require_shape("filter: the output", output.raw(), plan_->shape);
  require_separate("filter", input.raw(), output.raw());
  if (plan_->exact) {
    plan_->exact->load(queue, input);
    return (*plan_->exact)(queue, plan_->radius, output);
  }
  const Gate gate = (*plan_->fused)(queue, input.raw(), output.raw());
  const Range items{plan_->spoil.group_size(), queue.device().compute_units};
  plan_->spoil(queue, {.items = items, .bytes = 0}, output, gate.flag, gate.call_number);
}

template <class T>
struct BoxFilterBank<T>::Plan {
  SpectrumWindow<T> window;
  RealFft<T> forward;
  InverseRealFft<T> inverse;
  Array<std::complex<T>> spectrum;
  Array<std::complex<T>> windowed;
  bool is_loaded = false;
};

template <class T>
BoxFilterBank<T>::BoxFilterBank(Queue& queue, const PeriodicBox& box, Window window, FftEngine engine)
    : plan_(new Plan{{queue, box, window},
                     {queue, box.shape, {.engine = engine}},
                     {queue, box.shape, {.engine = engine}},
                     {queue.context(), half_spectrum_shape(box.shape)},
                     {queue.context(), half_spectrum_shape(box.shape)}}) {}

template <class T>
void BoxFilterBank<T>::load(Queue& queue, const View<const T>& field) {
  plan_->forward(queue, field, plan_->spectrum);
  plan_->is_loaded = true;
}

template <class T>
void BoxFilterBank<T>::operator()(Queue& queue, double radius, const View<T>& output) {
  if (!plan_->is_loaded) fail("filter: no field has been loaded");
  plan_->window(queue, radius, plan_->spectrum, plan_->windowed);
  plan_->inverse(queue, plan_->windowed, output);
}

CLKIT_INSTANTIATE_PLAN(BoxFilter);
CLKIT_INSTANTIATE_PLAN(BoxFilterBank);

}  // namespace clkit
