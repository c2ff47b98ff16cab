#pragma once

#include "step.hpp"

namespace clkit::cli {

/// A step with its outputs reserved.
struct ReadyStep {
  std::string name;
  Step step;
  Data result = {};  ///< Has a file if the step has a -o. The last may have a store.
  std::vector<io::Writer*> side_writers = {};  ///< For Step::more_outputs.
};

/// Runs a chain. Neighbours share a pipeline where that keeps the blocks small; elsewhere the array between
/// them is stored, on the device if it fits.
void run_steps(Job& job, const ArrayInfo& info, Data input, std::span<const ReadyStep> steps);

}  // namespace clkit::cli
