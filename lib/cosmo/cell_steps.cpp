#include "cosmo/cell_steps.hpp"

#include <numeric>

#include "cosmo/ball.hpp"

namespace clkit::cosmo {
namespace {

constexpr Index cells_a_summary = 8;  // STEPS

/// Enough to fill the device, and few enough for each group to add up the shares of all.
Index group_count(const Device& device) { return std::min(Index{device.compute_units} * 8, Index{4096}); }

RealKernel cell_kernel(const Queue& queue, bool is_double, const std::string& entry) {
  const Device& device = queue.device();
  return {queue,
          is_double,
          device.lanes(is_double),
          {embedded("cosmo/cells.cl"), entry},
          device.vector_bytes > 0 ? 1 : 256};
}

Launch over_cells(const Queue& queue, const RealKernel& kernel) {
  return {.items = {group_count(queue.device()) * kernel.group_size()}};
}

RawView flat(const RawView& view) {
  return view.buffer ? view.with(view.layout.reshaped({view.layout.size()})) : view;
}

RawView allocate_reals(const Queue& queue, Index count, bool is_double) {
  return RawView::allocate(queue.context(), {count}, is_double ? sizeof(double) : sizeof(float));
}

std::vector<double> download_reals(Queue& queue, const RawView& view) {
  if (queue.context().is_dry_run()) return std::vector<double>(view.layout.size());
  if (view.element_bytes == sizeof(double)) return queue.download(View<double>{view});
  const std::vector<float> values = queue.download(View<float>{view});
  return {values.begin(), values.end()};
}

}  // namespace

ExcursionSteps::ExcursionSteps(Queue& queue, ExcursionSet model, bool is_double, bool takes_whole_box)
    : model_(std::move(model)),
      lanes_(queue.device().lanes(is_double)),
      sum_(cell_kernel(queue, is_double, "sum_collapsed")),
      mark_(cell_kernel(queue, is_double, "mark")),
      finish_(cell_kernel(queue, is_double, "neutral_fraction")),
      shares_(allocate_reals(queue, group_count(queue.device()), is_double)) {
  if (paints()) paint_ = {queue, is_double, lanes_, {embedded("cosmo/paint.cl"), "spread_reach"}};
  // Both kernels must cut the same tiles.
  if (!takes_whole_box || model_.options.is_linear || sum_.group_size() != mark_.group_size()) return;
  const Index summaries =
      round_up(ceil_div(element_count(cube(model_.cells)), cells_a_summary), sum_.group_size() * lanes_);
  marked_steps_ = RawView::allocate(queue.context(), {summaries}, 1);
  highest_unmarked_ = allocate_reals(queue, summaries, is_double);
}

bool ExcursionSteps::is_filtered(int radius) const {
  return model_.radii[radius] > ball_of_cube * model_.length / static_cast<double>(model_.cells);
}

double ExcursionSteps::reach(int radius) const {
  const double cells = model_.radii[radius] * static_cast<double>(model_.cells) / model_.length;
  // A cell that lies on the sphere but for rounding is outside it.
  return paints() ? std::ceil(cells * cells * (1 - 1e-14)) : 1;
}

double ExcursionSteps::inverse_width(int radius) const {
  const Collapse& collapse = model_.collapse;
  return 1 / (collapse.growth *
              std::sqrt(2 * (std::pow(collapse.sigma_min, 2) - std::pow(model_.sigmas[radius], 2))));
}

double ExcursionSteps::lowest_density() const { return model_.options.is_linear ? -INFINITY : -1; }

double ExcursionSteps::wanted_sum() const {
  return model_.collapse.mean_fraction * static_cast<double>(element_count(cube(model_.cells)));
}

cl_int ExcursionSteps::share_count() const {
  return model_.options.is_linear ? 0 : static_cast<cl_int>(shares_.layout.size());
}

double ExcursionSteps::linear_threshold(int radius) const {
  if (model_.options.efficiency < 1) return INFINITY;
  double x = 0;
  for (int bit = 3; bit > -54; --bit) {
    if (model_.options.efficiency * std::erfc(x + std::ldexp(1., bit)) >= 1) x += std::ldexp(1., bit);
  }
  return model_.collapse.threshold - x / inverse_width(radius);
}

void ExcursionSteps::add(Queue& queue, const RawView& field, int radius) {
  if (model_.options.is_linear) return;
  sum_(queue, over_cells(queue, sum_), flat(field), model_.collapse.threshold, inverse_width(radius),
       lowest_density(), shares_.buffer.get(), cl_int{std::exchange(is_adding_, true)},
       marked_steps_.buffer.get(), highest_unmarked_.buffer.get(), cl_int{radius == 0});
}

void ExcursionSteps::mark(Queue& queue, const RawView& field, const RawView& reach, int radius) {
  is_adding_ = false;
  Launch launch = over_cells(queue, mark_);
  launch.bytes = highest_unmarked_.buffer ? highest_unmarked_.bytes() : field.bytes();
  mark_(queue, launch, flat(field), flat(reach), model_.collapse.threshold, inverse_width(radius),
        lowest_density(), shares_.buffer.get(), share_count(), wanted_sum(), model_.options.efficiency,
        marked_steps_.buffer.get(), highest_unmarked_.buffer.get(), this->reach(radius));
}

void ExcursionSteps::paint(Queue& queue, const RawView& from, const RawView& to, int axis) {
  const Shape& shape = to.layout.shape;
  const Index furthest = std::min(static_cast<Index>(std::sqrt(reach(0) - 1)), model_.cells / 2);
  paint_(queue, {.items = {shape[1] * ceil_div(shape[2], lanes_), shape[0]}}, from, to, cl_int{axis},
         static_cast<cl_int>(furthest));
}

void ExcursionSteps::finish(Queue& queue, const RawView& field, const RawView& reach, const RawView& neutral,
                            cl_mem probe) {
  finish_(queue, over_cells(queue, finish_), flat(field), flat(reach), flat(neutral),
          model_.collapse.threshold, inverse_width(last_radius()), lowest_density(), shares_.buffer.get(),
          share_count(), wanted_sum(), model_.options.efficiency, probe);
}

NeutralWeights::NeutralWeights(Queue& queue, bool is_double)
    : weigh_(cell_kernel(queue, is_double, "weigh_neutral")),
      shares_(allocate_reals(queue, 3 * group_count(queue.device()), is_double)) {}

void NeutralWeights::add(Queue& queue, const RawView& neutral, const RawView& density,
                         const RawView& temperature, double scale) {
  weigh_(queue, over_cells(queue, weigh_), flat(neutral), flat(density), flat(temperature), scale,
         shares_.buffer.get(), cl_int{cells_ > 0});
  cells_ += neutral.layout.size();
}

NeutralWeights::Means NeutralWeights::means(Queue& queue) const {
  const std::vector<double> shares = download_reals(queue, shares_);
  const auto mean = [&, groups = std::ssize(shares) / 3](int term) {
    const double sum =
        std::accumulate(shares.begin() + term * groups, shares.begin() + (term + 1) * groups, 0.);
    return sum / static_cast<double>(cells_);
  };
  return {mean(0), mean(1), mean(2)};
}

}  // namespace clkit::cosmo
