#pragma once

#include "fft/filter.hpp"

namespace clkit {

/// Turns to NaN the outputs of a filter whose window covers an input that is not finite.
class GapSpreading {
 public:
  GapSpreading(Queue& queue, const FilterSpec& spec, const Shape& input_shape);

  /// Does nothing unless the gate is open.
  void operator()(Queue& queue, const RawView& input, const RawView& output, const Gate& gate);

 private:
  struct Step {
    FilterAxis window;
    int axis;
    Kernel<RawView, RawView, cl_long, cl_long, cl_int, cl_long, cl_mem, cl_uint> kernel;
    RawView marks;  // What it writes, unless that is the output.
  };
  std::vector<Step> steps_;
};

}  // namespace clkit
