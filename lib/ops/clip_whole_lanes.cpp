#include "ops/clip_method.hpp"

namespace clkit::clip {
namespace {

SampleKernel::Variant variant_for(const Device& device, const Lanes& lanes, int group_limit) {
  const Holding holding = choose_holding(device, lanes, group_limit);
  return {holding.teams,
          {{"HELD_BATCHES", holding.batches},
           {"HOLDS_IN_REGISTERS", holding.in_registers ? 1 : 0},
           {"HAS_TAIL", lanes.length > holding.length() ? 1 : 0}}};
}

class WholeLanes final : public Method {
 public:
  WholeLanes(const Context& context, const Job& job)
      : job_(job), kernel_(context, job, "whole_lanes", [&](int group_limit) {
          return variant_for(context.device(), job.lanes, group_limit);
        }) {}

  void run(Queue& queue, const std::vector<Block>& blocks, const Results& results) override {
    RawViews views{blocks[0].values, blocks[0].mask, results.mean, results.std, results.count};
    for (RawView* input : {&views[0], &views[1]}) {
      if (input->buffer) input->layout = input->layout.moved(*job_.options.axis, -1);
    }
    kernel_(queue, std::move(views), [&](RawKernel& kernel) {
      push_sigmas(kernel, job_);
      kernel.push(job_.options.iterations);
    });
  }

 private:
  Job job_;
  SampleKernel kernel_;
};

}  // namespace

std::unique_ptr<Method> whole_lanes(const Context& context, const Job& job) {
  return std::make_unique<WholeLanes>(context, job);
}

}  // namespace clkit::clip
