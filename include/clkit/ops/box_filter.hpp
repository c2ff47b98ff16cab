#pragma once

#include <complex>
#include <memory>

#include "clkit/fft/engine.hpp"
#include "clkit/ops/periodic_box.hpp"
#include "clkit/runtime/queue.hpp"

namespace clkit {

/// Isotropic windows of x = |k| R. The constants are 21cmFAST's, and give each the volume of the ball.
enum class Window {
  tophat,    ///< 3 (sin x - x cos x) / x^3: the mean over a ball of radius R.
  sharp_k,   ///< 1 where 0.413566994 x <= 1, decided in float64 on any device, else 0.
  gaussian,  ///< exp(-(0.643 x)^2 / 2).
};

/// Throws unless the radius is finite and not negative.
void require_radius(double radius);

/// Multiplies the spectrum of a periodic field by a window of one radius. If any input is not finite, no
/// output is. T is float or double.
template <class T>
class BoxFilter {
 public:
  BoxFilter(Queue& queue, const PeriodicBox& box, Window window, double radius,
            FftEngine engine = FftEngine::fused);
  BoxFilter(BoxFilter&&) noexcept;
  BoxFilter& operator=(BoxFilter&&) noexcept;
  ~BoxFilter();

  /// `input` and `output` must not overlap.
  void operator()(Queue& queue, const View<const T>& input, const View<T>& output);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

/// The same for many radii, from one forward transform.
template <class T>
class BoxFilterBank {
 public:
  BoxFilterBank(Queue& queue, const PeriodicBox& box, Window window, FftEngine engine = FftEngine::fused);
  BoxFilterBank(BoxFilterBank&&) noexcept;
  BoxFilterBank& operator=(BoxFilterBank&&) noexcept;
  ~BoxFilterBank();

  /// Keeps the field's spectrum; the field itself may then be overwritten.
  void load(Queue& queue, const View<const T>& field);
  /// Filters the field loaded last.
  void operator()(Queue& queue, double radius, const View<T>& output);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

/// The step between the transforms, for a box's half spectrum or any block of it.
template <class T>
class SpectrumWindow {
 public:
  SpectrumWindow(Queue& queue, const PeriodicBox& box, Window window);
  SpectrumWindow(SpectrumWindow&&) noexcept;
  SpectrumWindow& operator=(SpectrumWindow&&) noexcept;
  ~SpectrumWindow();

  /// `corner` is the index of the block's first bin. `output` may be the very view given as `block`.
  void operator()(Queue& queue, double radius, const View<const std::complex<T>>& block,
                  const View<std::complex<T>>& output, const Shape& corner = {});

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
