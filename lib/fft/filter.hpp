#pragma once

#include <memory>

#include "clkit/fft/engine.hpp"
#include "fft/pass.hpp"

namespace clkit {

/// One axis of out[i] = sum over j of h[j] x[i + start - j].
struct FilterAxis {
  Index input = 1;
  Index output = 1;
  Index start = 0;
  Index lowest = 0;  ///< The kernel h spans lowest ... highest.
  Index highest = 0;
  bool is_periodic = false;  ///< Otherwise x is zero outside.
  /// False for a response whose kernel rings on beyond its span, where tiles would show their seams.
  bool is_compact = true;
  double band_limit = 0.5;  ///< In cycles a sample. The response is negligible beyond it.

  /// The shortest single transform that is free of wrap-around.
  [[nodiscard]] Index padded_length() const;
};

/// Multiplication in Fourier space of the last axes, up to three, of every plane of an array.
struct FilterSpec {
  std::string label;
  bool is_double = false;
  bool is_complex = false;
  Index planes = 1;
  std::vector<FilterAxis> axes;
  FftEngine engine = FftEngine::fused;

  /// Either a kernel on the device, with `lowest` 0, and its sum ...
  RawView kernel = {};
  double kernel_sum = 1;
  /// ... or a response of 1 at frequency 0 (see cl/fft/multiply_response.cl), and a factor for it.
  std::string response = {};
  std::array<double, 5> parameters = {};
  double gain = 1;

  /// Values that are not finite always count as zero. This also reweights the kernel over the others,
  /// and with a response leaves the gaps themselves NaN.
  bool interpolates = false;
  /// For the input and the output of a fused filter that does not interpolate.
  Hooks hooks = {};

  [[nodiscard]] int rank() const { return static_cast<int>(axes.size()); }
};

/// The smallest share of the kernel on finite values that still stands clear of rounding errors.
constexpr double min_weight(bool is_double) { return is_double ? 1e-8 : 1e-4; }

class Filter {
 public:
  /// Fused passes where every axis can be tiled or fits in local memory, else stages around an engine.
  static std::unique_ptr<Filter> make(Queue& queue, const FilterSpec& spec);
  virtual ~Filter() = default;

  /// Replaces those two fields of the spec. The response must keep within its axes' spans and band limits.
  void set_response(const std::array<double, 5>& parameters, double gain);

  /// Returns the gate that tells later kernels whether the input held gaps, unless it interpolates.
  Gate operator()(Queue& queue, const RawView& input, const RawView& output, const HookArguments& hooks = {});

 protected:
  Filter(Queue& queue, FilterSpec spec);

  /// Both views have one axis of planes before the filter's own.
  virtual void filter_planes(Queue& queue, const RawView& input, const RawView& output) = 0;

  /// Drops whatever was worked out from arguments().
  virtual void forget_arguments() {}

  /// Calls `run` for the data and then, if the filter interpolates, for the weights.
  void with_weights(Queue& queue, const std::function<void(const Gate&)>& run);

  /// What every pass of a run is told, for a transform of these lengths.
  [[nodiscard]] PassArguments arguments(const Gate& gate, const Shape& lengths) const;

  /// How far a line's row moves for one bin of `axis`, when lines run along `line_axis`.
  [[nodiscard]] Index row_stride(int axis, int line_axis) const;

  [[nodiscard]] const FilterSpec& spec() const { return spec_; }
  [[nodiscard]] Gate record_gate() const { return {Run::record, flag_.native(), 0}; }

 private:
  FilterSpec spec_;
  Array<cl_uint> flag_;
  cl_uint call_number_ = 0;
  HookArguments hook_arguments_;
};

std::unique_ptr<Filter> make_staged_filter(Queue& queue, const FilterSpec& spec);

}  // namespace clkit
