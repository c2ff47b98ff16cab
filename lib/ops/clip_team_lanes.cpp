// The methods that give each lane to one team.
#include <algorithm>
#include <array>
#include <bit>

#include "ops/clip_method.hpp"

namespace clkit::clip {
namespace {

/// A SampleKernel that runs along the job's axis.
class AxisKernel {
 public:
  AxisKernel(const Context& context, const Job& job, const std::string& name,
             const SampleKernel::Choose& choose)
      : axis_(job.options.axis.value_or(0)), kernel_(context, job, name, choose) {}

  void operator()(Queue& queue, std::span<const RawView* const> views,
                  const std::function<void(RawKernel&)>& push_rest) {
    if (!std::ranges::equal(views, layouts_, {}, &RawView::layout)) prepare(views);
    kernel_(queue, views, slabs_, push_rest);
  }

 private:
  /// Takes longer than clipping a small image, so it is done only when the layouts change.
  void prepare(std::span<const RawView* const> views) {
    RawViews copies;
    for (const RawView* view : views) copies.push_back(*view);
    for (RawView& input : std::span{copies}.first(SampleKernel::input_views)) {
      if (input.buffer) input.layout = input.layout.moved(axis_, -1);
    }
    slabs_ = kernel_.cut_into_slabs(std::move(copies));
    layouts_.clear();
    for (const RawView* view : views) layouts_.push_back(view->layout);
  }

  int axis_;
  SampleKernel kernel_;
  std::vector<Layout> layouts_;
  Slabs slabs_;
};

class OneLaunch final : public Method {
 public:
  OneLaunch(const Context& context, const Job& job, const std::string& name,
            const SampleKernel::Choose& choose)
      : job_(job), kernel_(context, job, name, choose) {}

  void run(Queue& queue, std::span<const Block> blocks, const Results& results) override {
    const auto& [values, mask, scales] = blocks[0];
    kernel_(queue, std::array{&values, &mask, &scales, &results.combined, &results.std, &results.count},
            [&](RawKernel& kernel) { push_rule(kernel, job_); });
  }

 private:
  Job job_;
  AxisKernel kernel_;
};

class Weighted final : public Method {
 public:
  Weighted(const Context& context, const Job& job, std::unique_ptr<Method> find_bounds)
      : find_bounds_(std::move(find_bounds)),
        weights_(job.weights),
        low_(RawView::allocate(context, job.output_shape, job.lanes.element_bytes)),
        high_(RawView::allocate(context, job.output_shape, job.lanes.element_bytes)),
        weigh_(context, job, "weigh", [&](int group_limit) {
          return SampleKernel::Variant{choose_weighing_teams(context.device(), job.lanes, group_limit)};
        }) {}

  void run(Queue& queue, std::span<const Block> blocks, const Results& results) override {
    find_bounds_->run(queue, blocks, {low_, high_, {}});
    const auto& [values, mask, scales] = blocks[0];
    weigh_(
        queue,
        std::array{&values, &mask, &scales, &results.combined, &results.std, &results.count, &low_, &high_},
        [&](RawKernel& kernel) { kernel.push(weights_); });
  }

 private:
  std::unique_ptr<Method> find_bounds_;
  RawView weights_;
  const RawView low_;
  const RawView high_;
  AxisKernel weigh_;
};

/// Batcher's merge exchange (Knuth's algorithm 5.2.2M), which sorts any number of values.
std::string sorting_network(unsigned count) {
  std::string network;
  const unsigned top = std::bit_ceil(count) / 2;
  for (unsigned bit = top; bit > 0; bit /= 2) {
    const auto order = [&](unsigned distance, unsigned wanted_bit) {
      for (unsigned i = 0; i + distance < count; ++i) {
        if ((i & bit) == wanted_bit)
          network += "ORDER(" + std::to_string(i) + "," + std::to_string(i + distance) + ")";
      }
    };
    order(bit, 0);
    for (unsigned reach = top; reach > bit; reach /= 2) order(reach - bit, bit);
  }
  return network;
}

}  // namespace

std::unique_ptr<Method> whole_lanes(const Context& context, const Job& job) {
  return std::make_unique<OneLaunch>(context, job, "whole_lanes", [&](int group_limit) {
    const Holding holding = choose_holding(context.device(), job.lanes, group_limit);
    return SampleKernel::Variant{holding.teams,
                                 {{"HELD_BATCHES", holding.batches},
                                  {"HOLDS_IN_REGISTERS", holding.in_registers ? 1 : 0},
                                  {"HAS_TAIL", job.lanes.length > holding.length() ? 1 : 0}}};
  });
}

std::unique_ptr<Method> sorted_lanes(const Context& context, const Job& job) {
  const bool needs_moments = job.options.center == Average::mean || job.options.spread == Spread::std;
  return std::make_unique<OneLaunch>(context, job, "sorted_lanes", [&](int group_limit) {
    const Sorting sorting = choose_sorting(context.device(), job.lanes, group_limit);
    return SampleKernel::Variant{
        sorting.teams,
        {{"RUN", sorting.run},
         {"CAPACITY", sorting.capacity},
         {"SORTING_NETWORK", sorting_network(sorting.run)},
         {"ROUNDS_NEED_MOMENTS", needs_moments && job.options.iterations > 0 ? 1 : 0}}};
  });
}

std::unique_ptr<Method> weighted(const Context& context, const Job& job,
                                 std::unique_ptr<Method> find_bounds) {
  return std::make_unique<Weighted>(context, job, std::move(find_bounds));
}

}  // namespace clkit::clip
