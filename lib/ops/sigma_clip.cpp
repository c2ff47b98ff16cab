#include "clkit/ops/sigma_clip.hpp"

#include <algorithm>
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
  if (!std::isfinite(options.least_spread) || options.least_spread < 0) {
    fail("sigma clip: the least spread must be finite and 0 or more, not {}", options.least_spread);
  }
}

void check_one_for_each_position(const char* name, const std::vector<double>& numbers, const clip::Job& job) {
  if (numbers.empty()) return;
  if (!job.options.axis) fail("sigma clip: {}s need an axis", name);
  if (std::ssize(numbers) != job.lanes.length) {
    fail("sigma clip: the axis has length {}, but there are {} {}s", job.lanes.length, numbers.size(), name);
  }
}

template <class T>
void check_scales(const clip::Job& job) {
  check_one_for_each_position("scale", job.options.scales, job);
  for (const double scale : job.options.scales) {
    if (!std::isnormal(static_cast<T>(scale)))
      fail("sigma clip: a scale must be finite and not 0, not {}", scale);
  }
}

/// Times the power of two that brings the largest near 1, so that their sums stay in range.
std::vector<double> normalized_weights(const clip::Job& job) {
  constexpr double widest_ratio = 1e18;
  std::vector<double> weights = job.options.weights;
  check_one_for_each_position("weight", weights, job);
  if (job.options.combine != Average::mean) fail("sigma clip: weights apply to a mean, not to a median");
  if (job.lanes.length > clip::longest_part) fail("sigma clip: more than {} weights", clip::longest_part);
  for (const double weight : weights) {
    if (!std::isfinite(weight) || weight < 0)
      fail("sigma clip: a weight must be finite and 0 or more, not {}", weight);
  }
  const double largest = std::ranges::max(weights);
  if (largest == 0) fail("sigma clip: all weights are 0");
  for (double& weight : weights) {
    if (weight > 0 && largest / weight > widest_ratio) {
      fail("sigma clip: the weights {} and {} are over {:g} times apart", weight, largest, widest_ratio);
    }
    weight = std::scalbn(weight, -std::ilogb(largest));
  }
  return weights;
}

template <class T>
RawView upload_rounded(Queue& queue, const std::vector<double>& numbers) {
  if (numbers.empty()) return {.buffer = {}, .layout = Layout::row_major({0})};
  const std::vector<T> rounded(numbers.begin(), numbers.end());
  return queue.upload(rounded, {std::ssize(rounded)}).raw();
}

template <class T>
void upload_scales_and_weights(Queue& queue, clip::Job& job) {
  check_scales<T>(job);
  std::vector<double> scales = job.options.scales;
  if (!job.options.weights.empty()) {
    const std::vector<double> weights = normalized_weights(job);
    job.weights = upload_rounded<T>(queue, weights);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] > 0) continue;
      scales.resize(weights.size(), 1);
      scales[i] = NAN;
    }
  }
  if (scales.empty()) return;
  Layout repeated{job.input_shape, std::vector<Index>(job.input_shape.size())};
  repeated.strides[job.options.axis.value_or(0)] = 1;
  job.scales = upload_rounded<T>(queue, scales).with(repeated);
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
  clip::Job job{options, shape, output_shape, lanes, upload_rounded<T>(queue, options.dummies)};
  upload_scales_and_weights<T>(queue, job);
  return job;
}

std::unique_ptr<clip::Method> clipping_method(const Context& context, const clip::Job& job) {
  const Device& device = context.device();
  if (job.options.axis && job.needs_ranks()) {
    const Index capacity = clip::choose_sorting(device, job.lanes, device.max_group_size).capacity;
    if (job.lanes.length <= capacity) return clip::sorted_lanes(context, job);
  } else if (job.options.axis && !clip::should_split(device, job.lanes)) {
    return clip::whole_lanes(context, job);
  }
  return clip::split_lanes(context, job);
}

void check_views(const clip::Job& job, std::span<const clip::Block> blocks, const clip::Results& results) {
  for (const auto& [values, mask, scales] : blocks) {
    if (!values.buffer) fail("sigma clip: the input is missing");
    if (job.options.masked) {
      require_shape("sigma clip: the mask", mask, values.layout.shape);
    } else if (mask.buffer) {
      fail("sigma clip: a mask needs a plan made with the option `masked`");
    }
  }
  for (const auto& [name, result] : {std::pair{"sigma clip: the combined output", &results.combined},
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

  void run(Queue& queue, std::span<const clip::Block> blocks, const SigmaClipOutput<T>& output) {
    const clip::Results results{output.combined.raw(), output.std.raw(), output.count.raw()};
    check_views(job, blocks, results);
    method->run(queue, blocks, results);
  }
};

template <class T>
SigmaClip<T>::SigmaClip(Queue& queue, const Shape& input_shape, const SigmaClipOptions& options)
    : plan_(new Plan{make_job<T>(queue, input_shape, options), nullptr}) {
  const clip::Job& job = plan_->job;
  plan_->method = clipping_method(queue.context(), job);
  if (job.weights.buffer) plan_->method = clip::weighted(queue.context(), job, std::move(plan_->method));
}

template <class T>
const Shape& SigmaClip<T>::output_shape() const {
  return plan_->job.output_shape;
}

template <class T>
void SigmaClip<T>::operator()(Queue& queue, const SigmaClipInput<T>& input,
                              const SigmaClipOutput<T>& output) {
  require_shape("sigma clip: the input", input.values.raw(), plan_->job.input_shape);
  const clip::Block block{input.values.raw(), input.mask.raw(), plan_->job.scales};
  plan_->run(queue, {&block, 1}, output);
}

template <class T>
void SigmaClip<T>::over_blocks(Queue& queue, const std::vector<SigmaClipInput<T>>& blocks,
                               const SigmaClipOutput<T>& output) {
  if (plan_->job.options.axis) fail("sigma clip: only a plan without an axis takes its input in blocks");
  std::vector<clip::Block> raw_blocks;
  Index size = 0;
  for (const SigmaClipInput<T>& block : blocks) {
    raw_blocks.push_back({block.values.raw(), block.mask.raw(), plan_->job.scales});
    size += block.values.size();
  }
  if (size != plan_->job.lanes.length) {
    fail("sigma clip: the blocks hold {} values, but the plan needs {}", size, plan_->job.lanes.length);
  }
  plan_->run(queue, raw_blocks, output);
}

CLKIT_INSTANTIATE_PLAN(SigmaClip);

}  // namespace clkit
