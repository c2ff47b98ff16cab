#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "clkit/runtime/queue.hpp"

namespace clkit {

/// Symmetric windows, as NumPy's hanning, hamming, blackman and bartlett.
enum class Taper { hann, hamming, blackman, bartlett, rectangle };

std::vector<double> taper_weights(Taper taper, Index length);

enum class SpectrogramScale {
  amplitude,  ///< The modulus of the windowed frame's transform, with no factor.
  psd,        ///< The one-sided power spectral density.
  db,         ///< 10 log10 of that. Silence is minus infinity.
};

struct SpectrogramOptions {
  Index nfft = 256;                   ///< Samples in a frame.
  std::optional<Index> overlap = {};  ///< Between neighbouring frames. Default: half.
  std::optional<Index> pad_to = {};   ///< The length of the transform. Default: nfft.
  Taper taper = Taper::hann;
  std::vector<double> weights = {};  ///< A window of nfft values, in place of `taper`.
  SpectrogramScale scale = SpectrogramScale::amplitude;
  double sample_rate = 1;  ///< Only the density depends on it.

  [[nodiscard]] Index hop() const { return nfft - overlap.value_or(nfft / 2); }
  [[nodiscard]] Index length() const { return pad_to.value_or(nfft); }
  [[nodiscard]] Index bins() const { return length() / 2 + 1; }
  /// Throws if the options do not go together.
  void validate() const;
  /// For signals along the last axis: (..., bins, frames). Samples after the last whole frame are left out.
  [[nodiscard]] Shape output_shape(const Shape& signals) const;
};

/// The spectra of overlapping frames of real signals. Row k is at frequency k * sample_rate / pad_to, and
/// column t at time (t * hop + nfft / 2) / sample_rate. A sample that is not finite spoils only the frames
/// that hold it. T is float or double.
template <class T>
class Spectrogram {
 public:
  /// Signals run along the last axis of `shape`.
  Spectrogram(Queue& queue, const Shape& shape, const SpectrogramOptions& options = {});
  Spectrogram(Spectrogram&&) noexcept;
  Spectrogram& operator=(Spectrogram&&) noexcept;
  ~Spectrogram();

  [[nodiscard]] const Shape& output_shape() const;
  /// An output whose rows start at multiples of 32 bytes. A GPU can take almost twice as long over other
  /// rows.
  [[nodiscard]] View<T> allocate_output(const Context& context) const;

  /// `signals` and `output` must not overlap.
  void operator()(Queue& queue, const View<const T>& signals, const View<T>& output);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
