#include "clkit/radio/weights.hpp"

#include <cmath>
#include <optional>

#include "ops/instantiate.hpp"
#include "radio/entry_sort.hpp"
#include "radio/sample_list.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

constexpr std::string_view operation = "imaging weights";
constexpr int chunk = 256;
constexpr double largest_robustness = 10;

/// As in radio/cell_grid.cl.
struct CellGrid {
  double cells_per_u, cells_per_v;
  cl_int width, height;
};

/// With t the scaled sums and d their densities.
struct Moments {
  double t, t_t, t_d, t_d_d;
};

}  // namespace

template <class T>
struct ImagingWeights<T>::Plan {
  Plan(Queue& queue, const SkyGrid& sky_grid)
      : sky(sky_grid),
        grid{static_cast<double>(sky.width) * sky.pixel_l, static_cast<double>(sky.height) * sky.pixel_m,
             static_cast<cl_int>(sky.width), static_cast<cl_int>(sky.height)},
        lanes(queue.device().lanes<T>()),
        sharing(queue.device()),
        faults(queue),
        sums(queue.context(), sky.shape()),
        densities(queue.context(), sky.shape()),
        partial_moments(queue.context(), {4 * sharing.most_items * lanes}) {
    const Context& context = queue.context();
    const Defines defines =
        sharing.defines() + Defines{{"CHUNK", chunk}, {"POLARISATIONS", sky.polarisations}};
    const auto spec = [&](const char* file, int file_lanes, const char* entry) {
      return KernelSpec{embedded(file), entry, lane_defines<T>(context.device(), file_lanes) + defines};
    };
    order_weights = {context, spec("radio/cell_sums.cl", 1, "order_weights")};
    sum_chunks = {context, spec("radio/cell_sums.cl", 1, "sum_chunks")};
    sum_cells = {context, spec("radio/cell_sums.cl", 1, "sum_cells")};
    list_cells = {context, spec("radio/weights.cl", lanes, "list_cells")};
    sum_moments = {context, spec("radio/weights.cl", lanes, "sum_moments")};
    density_weights = {context, spec("radio/weights.cl", lanes, "density_weights")};
    apply_densities = {context, spec("radio/weights.cl", lanes, "apply_densities")};
    radio::clear(queue, sums.raw());
  }

  [[nodiscard]] Index cells() const { return sky.height * sky.width; }

  [[nodiscard]] std::string outside_message(bool has_baselines) const {
    if (!has_baselines) return fmt::format("a cell lies outside the grid of {} by {}", sky.height, sky.width);
    const Index last_u = (sky.width - 1) / 2;
    const Index last_v = (sky.height - 1) / 2;
    return fmt::format(
        "the pixels are too coarse for the baselines, which pass |u| = {:.4g} or |v| = {:.4g} wavelengths; "
        "make the pixels smaller",
        (static_cast<double>(last_u) + 0.5) / grid.cells_per_u,
        (static_cast<double>(last_v) + 0.5) / grid.cells_per_v);
  }

  /// Takes `uvw` or `given_cells`.
  void add(Queue& queue, Index samples, const Baselines& uvw, const View<const std::int32_t>& given_cells,
           const View<const T>& weights) {
    radio::require_per_sample(operation, "weights", weights.raw(), samples, sky.polarisations);
    if (samples > radio::most_samples)
      fail("{}: a block has more than {} samples", operation, radio::most_samples);
    const int copies_now = uvw ? 2 : 1;
    if (copies.value_or(copies_now) != copies_now)
      fail("{}: one grid cannot take both baselines and cells", operation);
    if (samples == 0) return;
    if (samples > sort.capacity()) {
      sort = {};
      chunk_sums = {queue.context(), {ceil_div(samples, chunk)}};
      sort = {queue.context(), samples};
    }
    const auto length = static_cast<cl_uint>(samples);
    list_cells(queue, sharing.over(ceil_div(samples, lanes), list_cells.group_size()), grid, uvw, given_cells,
               weights, sort.entries(), faults.native());
    faults.check(queue, operation, outside_message(static_cast<bool>(uvw)));
    copies = copies_now;
    has_densities = false;
    sort.sort(queue, samples, cells());
    for (int p = 0; p < sky.polarisations; ++p) {
      cl_mem ordered = sort.spare();
      order_weights(queue, sharing.over(samples, order_weights.group_size()), sort.entries(), length,
                    weights.moved(1, 0)[p], ordered);
      sum_chunks(queue, {.items = {ceil_div(samples, chunk)}}, sort.entries(), length, ordered,
                 chunk_sums.native());
      sum_cells(queue, sharing.over(samples, sum_cells.group_size()), grid, sort.entries(), length, ordered,
                chunk_sums.native(), copies_now - 1, sums[p].reshaped({cells()}));
    }
  }

  /// Of polarisation 0, for densities of 1 / (slope * t + floor).
  Moments moments(Queue& queue, T scale, double slope, double floor) {
    const Launch launch = sharing.over(ceil_div(cells(), lanes), sum_moments.group_size());
    sum_moments(queue, launch, sums.native(), cells(), scale, static_cast<T>(slope), static_cast<T>(floor),
                partial_moments.native());
    const std::vector<double> totals = radio::sum_rows(queue, partial_moments, 4, launch.items.x * lanes);
    return queue.context().is_dry_run() ? Moments{1, 1, 1, 1}
                                        : Moments{totals[0], totals[1], totals[2], totals[3]};
  }

  /// Makes the sums total about 1, so that their squares stay in range.
  T unit_scale(Queue& queue) {
    const double total = moments(queue, 1, 0, 1).t;
    if (total == 0) fail("{}: every sample is flagged or has no weight", operation);
    const auto scale = static_cast<T>(1 / total);
    if (!std::isnormal(scale))
      fail("{}: the weights sum to {:.3g}, which is out of range; scale them", operation, total);
    return scale;
  }

  double mean_weight(Queue& queue, T scale) {
    const Moments found = moments(queue, scale, 0, 1);
    return found.t_t / found.t / scale;
  }

  SkyGrid sky;
  CellGrid grid;
  int lanes;
  radio::Sharing sharing;
  radio::Faults faults;
  radio::EntrySort sort;  // These two grow to the largest block.
  Array<T> chunk_sums;
  Array<T> sums;
  Array<T> densities;
  Array<T> partial_moments;
  std::optional<int> copies;  // Of each sample in the sums.
  bool has_densities = false;

  Kernel<CellGrid, Baselines, View<const std::int32_t>, View<const T>, cl_mem, cl_mem> list_cells;
  Kernel<cl_mem, cl_uint, View<const T>, cl_mem> order_weights;
  Kernel<cl_mem, cl_uint, cl_mem, cl_mem> sum_chunks;
  Kernel<CellGrid, cl_mem, cl_uint, cl_mem, cl_mem, cl_int, View<T>> sum_cells;
  Kernel<cl_mem, cl_long, T, T, T, cl_mem> sum_moments;
  Kernel<cl_mem, cl_long, T, T, cl_mem> density_weights;
  Kernel<CellGrid, Baselines, View<const T>, cl_mem, View<T>> apply_densities;
};

template <class T>
ImagingWeights<T>::ImagingWeights(Queue& queue, const SkyGrid& sky) {
  radio::require_sky(operation, sky);
  plan_ = std::make_unique<Plan>(queue, sky);
}

template <class T>
void ImagingWeights<T>::grid_weights(Queue& queue, const Baselines& uvw, const View<const T>& weights) {
  plan_->add(queue, radio::require_baselines(operation, uvw), uvw, {}, weights);
}

template <class T>
void ImagingWeights<T>::grid_weights(Queue& queue, const View<const std::int32_t>& cells,
                                     const View<const T>& weights) {
  if (cells.rank() != 2 || cells.extent(1) != 2)
    fail("{}: the cells must have shape (samples, 2), not {}", operation, to_string(cells.shape()));
  plan_->add(queue, cells.extent(0), {}, cells, weights);
}

template <class T>
View<const T> ImagingWeights<T>::sums() const {
  return plan_->sums;
}

template <class T>
double ImagingWeights<T>::mean_weight(Queue& queue) {
  return plan_->mean_weight(queue, plan_->unit_scale(queue));
}

template <class T>
ImageNoise ImagingWeights<T>::density_weights(Queue& queue, Weighting scheme, double robustness) {
  Plan& plan = *plan_;
  if (!(std::abs(robustness) <= largest_robustness))
    fail("{0}: the robustness must be from -{1} to {1}, not {2}", operation, largest_robustness, robustness);
  const T scale = plan.unit_scale(queue);
  const double mean = plan.mean_weight(queue, scale);
  const double slope = scheme == Weighting::natural   ? 0
                       : scheme == Weighting::uniform ? 1
                                                      : std::pow(5 * std::pow(10, -robustness), 2) / mean;
  const double floor = scheme == Weighting::uniform ? 0 : 1;
  plan.density_weights(queue, plan.sharing.over(plan.sums.size(), plan.density_weights.group_size()),
                       plan.sums.native(), plan.sums.size(), static_cast<T>(slope), static_cast<T>(floor),
                       plan.densities.native());
  plan.has_densities = true;

  // The noise is the same for densities of any scale, so these are made about 1.
  const double typical = slope * mean + floor;
  const Moments found = plan.moments(queue, scale, slope / scale / typical, floor / typical);
  const double normalised = std::max(std::sqrt(found.t_d_d * found.t) / found.t_d, 1.);
  return {normalised / std::sqrt(found.t / scale / plan.copies.value_or(1)), normalised};
}

template <class T>
View<const T> ImagingWeights<T>::densities() const {
  if (!plan_->has_densities) fail("{}: call density_weights() after the last grid_weights()", operation);
  return plan_->densities;
}

template <class T>
void ImagingWeights<T>::apply(Queue& queue, const Baselines& uvw, const View<const T>& weights,
                              const View<T>& imaging_weights) {
  const Index samples = radio::require_baselines(operation, uvw);
  radio::require_per_sample(operation, "weights", weights.raw(), samples, plan_->sky.polarisations);
  radio::require_per_sample(operation, "imaging weights", imaging_weights.raw(), samples,
                            plan_->sky.polarisations);
  if (weights.layout() != imaging_weights.layout())
    require_separate(operation, weights.raw(), imaging_weights.raw());
  plan_->apply_densities(
      queue, plan_->sharing.over(ceil_div(samples, plan_->lanes), plan_->apply_densities.group_size()),
      plan_->grid, uvw, weights, densities().native(), imaging_weights);
}

CLKIT_INSTANTIATE_PLAN(ImagingWeights);

}  // namespace clkit
