#pragma once

#include "clkit/fft/fft.hpp"
#include "clkit/stream/pipeline.hpp"

namespace clkit::stream {

enum class ComplexPart { both, real, imaginary, amplitude, power, phase };

struct FftJob {
  Shape shape;  ///< With full lengths: for a real transform, the real array's.
  FftDirection direction = FftDirection::forward;
  FftOptions options = {};
  bool is_real = false;  ///< From a real array to its half spectrum, or back.
  /// Whether the spectrum has bin 0 at N / 2, as after numpy.fft.fftshift. A halved axis always starts with
  /// it.
  bool is_centred = false;
  ComplexPart part = ComplexPart::both;  ///< What is kept of a complex result.

  /// Throws if the shape and the axes do not go together.
  [[nodiscard]] Shape spectrum_shape() const;
  [[nodiscard]] bool is_real_inverse() const { return is_real && direction == FftDirection::inverse; }
};

/// A transform of clkit/fft/fft.hpp, in slabs if need be: only one line of each transformed axis has to fit.
/// Real input will do where complex input is expected.
Usage fft(Queue& queue, const FftJob& job, const Port& input, const Port& output,
          const PipelineOptions& options = {});

}  // namespace clkit::stream
