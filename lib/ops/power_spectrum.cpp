#include "clkit/ops/power_spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "clkit/fft/fft.hpp"
#include "ops/instantiate.hpp"
#include "ops/mode_grid.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

constexpr Index shares_a_merge = 16;

/// bin_sums of cl/ops/box/bin_power.cl.
template <class T>
struct alignas(4 * sizeof(T)) BinSums {
  std::array<T, 4> sum;
  std::array<T, 4> excess;
  cl_long count;
  cl_int exponent;

  [[nodiscard]] double mean(int term) const {
    return count > 0 ? (double{sum[term]} - double{excess[term]}) / static_cast<double>(count) : NAN;
  }
};

/// How bin_power() divides a block among work-items.
struct Division {
  Index bins_an_item;
  Index ways;
  Index chunks;
};

/// A CPU's work-item walks whole rows. On a GPU neighbouring work-items read neighbouring modes.
Division divide(const Device& device, Index bins, Index rows, Index width) {
  const bool is_cpu = device.kind == DeviceKind::cpu;
  const Index bins_an_item = is_cpu ? 512 : 1;
  const Index wanted =
      ceil_div(Index{device.compute_units} * (is_cpu ? 8 : 2048), ceil_div(bins, bins_an_item));
  // A share is worth its memory only if it gets some modes.
  const Index shares = std::clamp<Index>(rows * width / (16 * bins), 1, wanted);
  const Index modes_a_run = is_cpu ? 1 : ceil_div(width, 2 * bins);
  const Index ways = std::min(std::max(modes_a_run, is_cpu ? 1 : shares / rows), shares);
  return {bins_an_item, ways, std::min(shares / ways, rows)};
}

}  // namespace

template <class T>
struct PowerBinning<T>::Plan {
  PeriodicBox box;
  std::vector<double> edges;
  ModeGrid grid;
  Division division = {};
  Array<cl_ulong> squared_edges = {};
  Array<BinSums<T>> shares = {};
  RawKernel bin = {};
  Kernel<cl_mem, Index, Index> merge = {};
  bool has_blocks = false;

  [[nodiscard]] Index bins() const { return std::ssize(edges) - 1; }

  [[nodiscard]] PowerBin result(Index index, const BinSums<T>& sums) const {
    constexpr double pi = std::numbers::pi;
    const double shell = std::array{1 / pi, 1 / (2 * pi), 1 / (2 * pi * pi)}[box.rank() - 1];
    const double per_e_fold = shell * std::pow(grid.unit(), box.rank()) * box.volume();
    return {edges[index],
            edges[index + 1],
            sums.count,
            sums.mean(0) * grid.unit(),
            std::ldexp(sums.mean(1) * box.volume(), 2 * sums.exponent),
            std::ldexp(sums.mean(2) * per_e_fold, 2 * sums.exponent)};
  }
};

template <class T>
PowerBinning<T>::PowerBinning(Queue& queue, const PeriodicBox& box, const std::vector<double>& edges,
                              const Shape& block_shape)
    : plan_(new Plan{box, edges, {queue, box}}) {
  require_bin_edges(edges);
  require_not_empty("power spectrum: the block", block_shape);
  if (block_shape.size() != box.shape.size()) {
    fail("power spectrum: a box of shape {} has no blocks of shape {}", to_string(box.shape),
         to_string(block_shape));
  }
  Plan& plan = *plan_;
  plan.division =
      divide(queue.device(), plan.bins(), plan.grid.distinct_rows(block_shape), block_shape.back());
  const Defines defines =
      lane_defines<T>(queue.device(), 1) + Defines{{"BINS_AN_ITEM", plan.division.bins_an_item}};
  plan.bin = {queue.context(), {embedded("ops/box/bin_power.cl"), "bin_power", defines}};
  plan.merge = {queue.context(), {embedded("ops/box/bin_power.cl"), "merge_shares", defines}};
  plan.shares = {queue.context(), {plan.division.chunks * plan.division.ways, plan.bins()}};

  std::vector<cl_ulong> squares;
  squares.reserve(edges.size());
  for (const double edge : edges) squares.push_back(plan.grid.lowest_square_from(edge));
  const auto scope = queue.label("wavenumbers");
  plan.squared_edges = queue.upload(squares, {std::ssize(squares)});
}

template <class T>
void PowerBinning<T>::add(Queue& queue, const View<const std::complex<T>>& block, const Shape& corner) {
  Plan& plan = *plan_;
  const auto [bins_an_item, ways, chunks] = plan.division;
  RawKernel& kernel = plan.bin;
  plan.grid.push(kernel, "power spectrum: the block", block.raw(), corner);
  kernel.push(plan.squared_edges.native());
  kernel.push(plan.shares.native());
  kernel.push(plan.grid.distinct_rows(block.shape()));
  for (const Index count : {plan.bins(), ways, chunks}) kernel.push(static_cast<cl_uint>(count));
  kernel.push(static_cast<T>(plan.box.fundamental(plan.box.rank() - 1) / plan.grid.unit()));
  kernel.push(plan.box.rank());
  kernel.push(cl_int{std::exchange(plan.has_blocks, true)});
  kernel.launch(queue, {.items = {chunks * ways * ceil_div(plan.bins(), bins_an_item)},
                        .group = Range{bins_an_item > 1 ? 1 : kernel.group_size()}});
}

template <class T>
std::vector<PowerBin> PowerBinning<T>::take(Queue& queue) {
  Plan& plan = *plan_;
  std::vector<BinSums<T>> sums(plan.bins());
  if (std::exchange(plan.has_blocks, false)) {
    for (Index left = plan.shares.extent(0); left > 1; left = ceil_div(left, shares_a_merge)) {
      const Index kept = ceil_div(left, shares_a_merge) * plan.bins();
      const Index total = left * plan.bins();
      plan.merge(queue, {.items = {kept}, .bytes = total * Index{sizeof(BinSums<T>)}}, plan.shares.native(),
                 kept, total);
    }
    queue.download(plan.shares[0], sums);
  }
  std::vector<PowerBin> bins;
  for (Index index = 0; index < plan.bins(); ++index) bins.push_back(plan.result(index, sums[index]));
  return bins;
}

template <class T>
struct PowerSpectrum<T>::Plan {
  PowerBinning<T> binning;
  RealFft<T> forward;
  Array<std::complex<T>> spectrum;
};

template <class T>
PowerSpectrum<T>::PowerSpectrum(Queue& queue, const PeriodicBox& box, const std::vector<double>& edges,
                                FftEngine engine)
    : plan_(new Plan{{queue, box, edges, half_spectrum_shape(box.shape)},
                     {queue, box.shape, {.norm = FftNorm::forward, .engine = engine}},
                     {queue.context(), half_spectrum_shape(box.shape)}}) {}

template <class T>
std::vector<PowerBin> PowerSpectrum<T>::operator()(Queue& queue, const View<const T>& field) {
  plan_->forward(queue, field, plan_->spectrum);
  plan_->binning.add(queue, plan_->spectrum);
  return plan_->binning.take(queue);
}

CLKIT_INSTANTIATE_PLAN(PowerBinning);
CLKIT_INSTANTIATE_PLAN(PowerSpectrum);

}  // namespace clkit
