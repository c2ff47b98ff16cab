#pragma once

#include <array>
#include <string>

#include "fft/lines.hpp"
#include "fft/pass_launch.hpp"
#include "fft/pass_shape.hpp"

namespace clkit {

/// How a line's complex values lie in memory.
enum class Format {
  complex,
  real_part,  ///< Real samples, one to a value.
  pairs,      ///< Real samples, two to a value.
  half,       ///< Bins 0 ... length of the real line whose other side is `pairs`.
  hermitian,  ///< For reading: bins past the middle are the conjugates of those before it.
  real_half,  ///< For writing: the real parts of `half`, which a hook has filled.
};

enum class Factors { none, chirp, twiddles, conjugate_twiddles };

/// Indices that lie in memory two by two: index i is at i / 2 * stride + i % 2. Two columns of two rows
/// then fill a GPU's smallest memory access, where a work-group holds too few lines to fill it otherwise.
enum class Twins { none, samples, lines };

struct PassSide {
  Format format = Format::complex;
  bool across = false;              ///< Neighbouring lines, not samples, are neighbours in memory.
  Factors factors = Factors::none;  ///< Multiplies each value by a table's entry for its position.
  Twins twins = Twins::none;
  Index step = 1;  ///< From one sample's position to the next.
};

/// The hooks and stages that cl/fft/pass.cl is compiled with.
struct PassSpec {
  std::string label;
  bool is_double = false;
  Index length = 0;  ///< Complex values a line. 0: no transform, only the hooks, for any length.
  Index lines = Index{1} << 30;
  Index values = Index{1} << 30;  ///< These two as in PassDemand.
  bool forward = false;
  bool inverse = false;  ///< With `forward`, a middle hook multiplies the spectrum between them.
  PassSide source = {};
  PassSide dest = {};
  bool wraps = false;
  bool reads_whole_lines = false;  ///< A promise that every sample of the source exists.
  bool screens_gaps = false;
  bool reweights = false;
  bool scales = false;  ///< On storing. The middle hook always does.
  /// The file that defines response() for cl/fft/multiply_response.cl. Empty: a stored spectrum.
  std::string response = {};
  int response_axis = 2;
  Hooks hooks = {};

  [[nodiscard]] PassDemand demand() const;
};

struct PassArguments {
  Gate gate = {};
  double scale = 1;
  cl_mem source_factors = nullptr;
  cl_mem dest_factors = nullptr;
  bool backwards = false;
  double weight_scale = 1;  ///< Turns the weights run's result into a share of the kernel.
  double min_weight = 0;
  // For a response. A step along each line axis adds its `row_strides` entry to a line's row.
  double bias = 0;
  std::array<double, 5> parameters = {};
  std::array<Index, 3> lengths = {1, 1, 1};
  std::vector<Index> row_strides = {};
};

/// One launch of the FFT template over a set of lines.
class Pass {
 public:
  Pass(Queue& queue, PassSpec spec);

  void operator()(Queue& queue, const Lines& source, const Lines& dest, const PassArguments& arguments);

  /// The same in two steps.
  void plan(const Lines& source, const Lines& dest, const PassArguments& arguments, PassLaunches& launches);
  void enqueue(Queue& queue, const PassLaunch& launch, const Gate& gate);

  /// Stores the spectrum of `source`, times the scale, for the middle hook. Lines that differ only on
  /// axes where `varies` is false share one spectrum.
  void record(Queue& queue, Lines source, const std::vector<bool>& varies, PassArguments arguments);

  [[nodiscard]] const PassShape& shape() const { return shape_; }

 private:
  [[nodiscard]] KernelSpec kernel_spec(const Device& device) const;
  PassLaunch plan_slab(const Lines& source, const Lines& dest, const std::vector<Layout>& slabs,
                       const PassArguments& arguments);

  PassSpec spec_;
  PassShape shape_;
  RawKernel kernel_;
  int pointwise_values_ = 0;  // That a work-item takes.
  RawView twiddles_;
  RawView spectrum_;
  std::vector<Index> spectrum_strides_;
};

}  // namespace clkit
