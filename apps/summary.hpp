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

}  // namespace clkit::cli
