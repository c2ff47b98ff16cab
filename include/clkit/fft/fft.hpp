#pragma once

#include <complex>
#include <memory>
#include <vector>

#include "clkit/fft/engine.hpp"
#include "clkit/runtime/queue.hpp"

namespace clkit {

class Transform;

enum class FftDirection { forward, inverse };

/// Which direction is divided by the number of points, as in NumPy; `ortho` divides both by its root.
enum class FftNorm { backward, ortho, forward };

struct FftOptions {
  std::vector<int> axes = {};  ///< Default: all. A real transform halves the last one named.
  FftNorm norm = FftNorm::backward;
  FftEngine engine = FftEngine::fused;
};

/// The shape of a real array's spectrum: bins 0 ... N / 2 on the halved axis.
Shape half_spectrum_shape(const Shape& real_shape, const FftOptions& options = {});

/// A discrete Fourier transform of any length; use it through the three names below.
template <class In, class Out>
class BasicFft {
 public:
  /// Complex to complex.
  BasicFft(Queue& queue, const Shape& shape, FftDirection direction,
           const FftOptions& options = {}) requires(std::is_same_v<In, Out>);
  /// Real to half spectrum or back. Either way, the shape is the real array's.
  BasicFft(Queue& queue, const Shape& real_shape,
           const FftOptions& options = {}) requires(!std::is_same_v<In, Out>);
  BasicFft(BasicFft&&) noexcept;
  BasicFft& operator=(BasicFft&&) noexcept;
  ~BasicFft();

  [[nodiscard]] const Shape& input_shape() const { return input_shape_; }
  [[nodiscard]] const Shape& output_shape() const { return output_shape_; }

  /// The input is kept, unless it is the very view given as a complex transform's output.
  void operator()(Queue& queue, const View<const In>& input, const View<Out>& output);

 private:
  Shape input_shape_;
  Shape output_shape_;
  std::unique_ptr<Transform> transform_;
};

template <class T>
using Fft = BasicFft<std::complex<T>, std::complex<T>>;
template <class T>
using RealFft = BasicFft<T, std::complex<T>>;
template <class T>
using InverseRealFft = BasicFft<std::complex<T>, T>;

}  // namespace clkit
