#pragma once

#include "clkit/fft/fft.hpp"
#include "clkit/stream/budget.hpp"
#include "clkit/stream/elements.hpp"

// The transforms of clkit/fft/fft.hpp in slabs. Only one line of each transformed axis has to fit.
namespace clkit::stream {

/// Where bin 0 lies on each transformed axis of the spectrum. A halved axis always starts with it.
enum class SpectrumOrder {
  standard,
  centred,  ///< At N / 2, as after numpy.fft.fftshift.
};

struct FftJob {
  Shape shape;  ///< For a real transform, the real array's.
  FftOptions options = {};
  SpectrumOrder order = SpectrumOrder::standard;
  Budget budget = {};
};

template <class T>
Usage fft(Queue& queue, const FftJob& job, FftDirection direction, const Source<std::complex<T>>& input,
          const Sink<std::complex<T>>& output);

template <class T>
Usage real_fft(Queue& queue, const FftJob& job, const Source<T>& input, const Sink<std::complex<T>>& output);

template <class T>
Usage inverse_real_fft(Queue& queue, const FftJob& job, const Source<std::complex<T>>& input,
                       const Sink<T>& output);

}  // namespace clkit::stream
