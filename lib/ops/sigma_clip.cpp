#include "clkit/ops/sigma_clip.hpp"

#include <cmath>

#include "ops/clip_method.hpp"
#include "ops/instantiate.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

void check_options(const SigmaClipOptions& options) {
  for (const double sigma : {options.sigma_low, options.sigma_high}) {
    if (std::isnan(sigma) || sigma < 0) fail("sigma clip: sigma must be 0 or more, not {}", sigma);
  }
  if (options.iterations < 0) {
    fail("sigma clip: the number of iterations must be 0 or more, not {}", options.iterations);
  }
  if (options.center != Average::mean || options.spread != Spread::std || options.combine != Average::mean ||
      options.least_spread != 0 || !options.scales.empty() || !options.weights.empty()) {
    fail("sigma clip: only the unweighted mean and standard deviation are available");
  }
}

template <class T>
RawView upload_dummies(Queue& queue, const std::vector<double>& dummies) {
  if (dummies.empty()) return {.buffer = {}, .layout = Layout::row_major({0})};
  std::vector<T> rounded;
  for (const double dummy : dummies) rounded.push_back(static_cast<T>(dummy));
  return queue.upload(rounded, {std::ssize(rounded)}).raw();
}

template <class T>
clip::Job make_job(Queue& queue, const Shape& shape, SigmaClipOptions options) {
  require_not_empty("sigma clip: the input", shape);
  check_options(options);
  Shape output_shape;
  clip::Lanes lanes{.length = element_count(shape), .element_bytes = sizeof(T)};
  if (options.axis) {
    options.axis = normalize_axis(*options.axis, static_cast<int>(shape.size()));
    output_shape = shape;
    output_shape.erase(output_shape.begin() + *options.axis);
    lanes = clip::lanes_along(shape, *options.axis, sizeof(T));
  }
  return {options, shape, output_shape, lanes, upload_dummies<T>(queue, options.dummies)};
}

void check_views(const clip::Job& job, const std::vector<clip::Block>& blocks, const clip::Results& results) {
  for (const auto& [values, mask] : blocks) {
    if (!values.buffer) fail("sigma clip: the input is missing");
    if (job.options.masked) {
      require_shape("sigma clip: the mask", mask, values.layout.shape);
    } else if (mask.buffer) {
      fail("sigma clip: a mask needs a plan made with the option `masked`");
    }
  }
  for (const auto& [name, result] : {std::pair{"sigma clip: the mean", &results.mean},
                                     std::pair{"sigma clip: the standard deviation", &results.std},
                                     std::pair{"sigma clip: the count", &results.count}}) {
    if (!result->buffer) continue;
    require_shape(name, *result, job.output_shape);
    for (const clip::Block& block : blocks) require_separate("sigma clip", block.values, *result);
  }
}

}  // namespace

template <class T>
struct SigmaClip<T>::Plan {
  clip::Job job;
  std::unique_ptr<clip::Method> method;

  void run(Queue& queue, const std::vector<clip::Block>& blocks, const SigmaClipOutput<T>& output) {
    const clip::Results results{output.combined.raw(), output.std.raw(), output.count.raw()};
    check_views(job, blocks, results);
    method->run(queue, blocks, results);
  }
};

template <class T>
SigmaClip<T>::SigmaClip(Queue& queue, const Shape& input_shape, const SigmaClipOptions& options)
    : plan_(new Plan{make_job<T>(queue, input_shape, options), nullptr}) {
  const bool splits = !options.axis || clip::should_split(queue.device(), plan_->job.lanes);
  plan_->method = (splits ? clip::split_lanes : clip::whole_lanes)(queue.context(), plan_->job);
}

template <class T>
const Shape& SigmaClip<T>::output_shape() const {
  return plan_->job.output_shape;
}

template <class T>
void SigmaClip<T>::operator()(Queue& queue, const SigmaClipInput<T>& input,
                              const SigmaClipOutput<T>& output) {
  require_shape("sigma clip: the input", input.values.raw(), plan_->job.input_shape);
  plan_->run(queue, {{input.values.raw(), input.mask.raw()}}, output);
}

template <class T>
void SigmaClip<T>::over_blocks(Queue& queue, const std::vector<SigmaClipInput<T>>& blocks,
                               const SigmaClipOutput<T>& output) {
  if (plan_->job.options.axis) fail("sigma clip: only a plan without an axis takes its input in blocks");
  std::vector<clip::Block> raw_blocks;
  Index size = 0;
  for (const SigmaClipInput<T>& block : blocks) {
    raw_blocks.push_back({block.values.raw(), block.mask.raw()});
    size += block.values.size();
  }
  if (size != plan_->job.lanes.length) {
    fail("sigma clip: the blocks hold {} values, but the plan needs {}", size, plan_->job.lanes.length);
  }
  plan_->run(queue, raw_blocks, output);
}

CLKIT_INSTANTIATE_PLAN(SigmaClip);

}  // namespace clkit
