#pragma once

#include "clkit/ops/sigma_clip.hpp"
#include "step.hpp"

namespace clkit::cli {

struct Summary {
  double combined = 0;
  double std = 0;
  Index count = 0;
};

/// Clips all of an array as one lane. `mask` has the shape of its last axes, or is null.
Summary summarize(Job& job, const stream::Port& input, io::Reader* mask, const SigmaClipOptions& options);

/// The same within any budget, reading the input once for each round. Only for the mean and std.
Summary summarize_in_passes(Job& job, const stream::Port& input, io::Reader* mask,
                            const SigmaClipOptions& options);

template <class T>
SigmaClipOutput<T> allocate_summary(const Context& context) {
  return {Array<T>{context, {}}, Array<T>{context, {}}, Array<std::int64_t>{context, {}}};
}

template <class T>
Summary download_summary(Queue& queue, const SigmaClipOutput<T>& result) {
  return {queue.download(result.combined)[0], queue.download(result.std)[0], queue.download(result.count)[0]};
}

}  // namespace clkit::cli
