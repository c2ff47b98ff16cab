#pragma once

#include <string_view>

#include "clkit/stream/budget.hpp"
#include "stream/scratch.hpp"

namespace clkit::stream {

/// One pass over an array in blocks of one shape; the last ones may reach beyond it.
struct Stage {
  Shape shape;
  Shape smallest_block;
  /// Makes its plans and arrays, then calls for_each_block(). Dry runs of it show what a block shape costs.
  std::function<void(Queue&, const Shape& block)> run;
  /// Axes are cut from the first on, which keeps blocks contiguous, but this many last ones evenly.
  int tiled_axes = 0;
};

/// One way to do a job.
struct Route {
  std::vector<Stage> stages;
  Index scratch_bytes = 0;
  Index host_bytes = 0;  ///< Held throughout, besides the scratch.
};

/// Gives each block's corner, in row-major order. Does nothing in a dry run.
void for_each_block(Queue& queue, const Shape& shape, const Shape& block,
                    const std::function<void(const Shape& corner)>& visit);

/// Runs the first route that fits, in the largest blocks that fit, or throws with the bytes needed.
/// Opens `scratch` if that route uses it.
Usage run_within(const Budget& budget, Queue& queue, std::string_view job, const std::vector<Route>& routes,
                 Scratch& scratch);

}  // namespace clkit::stream
