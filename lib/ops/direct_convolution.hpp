#pragma once

#include "clkit/ops/convolution.hpp"
#include "fft/filter.hpp"

namespace clkit {

/// A filter's sum taken tap by tap, for real data.
class DirectConvolution {
 public:
  static bool is_possible(const FilterSpec& spec);
  static bool beats_transforms(const Device& device, const FilterSpec& spec);

  /// `spec.kernel` holds the taps in reverse order.
  DirectConvolution(Queue& queue, FilterSpec spec, NanTreatment nan);

  void operator()(Queue& queue, const RawView& input, const RawView& output);

 private:
  FilterSpec spec_;
  int columns_;  // Outputs of a work-group.
  int rows_;
  RawKernel kernel_;
};

}  // namespace clkit
