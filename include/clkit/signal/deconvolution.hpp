#pragma once

#include <memory>
#include <span>

#include "clkit/error.hpp"
#include "clkit/runtime/queue.hpp"

// Both plans undo Convolution's mode `same` on the last axes, as many as the PSF has, of every plane of an
// array. The PSF is row-major, has its centre at length / 2, and is divided by its sum. Data that are not
// finite are left out of the fit, and are NaN in the result. T is float or double.
namespace clkit {

/// How many of an array's last axes a PSF spans: its leading axes of length 1 do not count.
int psf_rank(const Shape& psf_shape);

/// Throws unless the PSF suits an array of this shape, is finite, and has a sum above 0.
template <class T>
void check_psf(const Shape& shape, std::span<const T> psf, const Shape& psf_shape);

struct RichardsonLucyOptions {
  int iterations = 50;           ///< At least 1.
  bool zeroes_negative = false;  ///< Negative values of the data and the PSF count as 0, and are not refused.
};

class NegativeData : public Error {
 public:
  using Error::Error;
};

/// scikit-image's richardson_lucy() without its clipping.
template <class T>
class RichardsonLucy {
 public:
  RichardsonLucy(Queue& queue, const Shape& shape, std::span<const T> psf, const Shape& psf_shape,
                 const RichardsonLucyOptions& options = {});
  RichardsonLucy(RichardsonLucy&&) noexcept;
  RichardsonLucy& operator=(RichardsonLucy&&) noexcept;
  ~RichardsonLucy();

  /// Waits once, to look at the data, and throws NegativeData if any is negative. The two must not overlap.
  void operator()(Queue& queue, const View<const T>& data, const View<T>& result);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

struct LeastSquaresOptions {
  double weight = 0.01;     ///< Of the penalty; 0 or more.
  int iterations = 1000;    ///< The most for each plane.
  double tolerance = 1e-6;  ///< For the residual of the normal equations, relative to their right side.
};

/// The worst of the planes.
struct Convergence {
  int iterations = 0;
  double residual = 0;
};

/// Minimises |psf * x - data|² + weight |Gradient x|² in each plane, by conjugate gradients.
template <class T>
class LeastSquaresDeconvolution {
 public:
  LeastSquaresDeconvolution(Queue& queue, const Shape& shape, std::span<const T> psf, const Shape& psf_shape,
                            const LeastSquaresOptions& options = {});
  LeastSquaresDeconvolution(LeastSquaresDeconvolution&&) noexcept;
  LeastSquaresDeconvolution& operator=(LeastSquaresDeconvolution&&) noexcept;
  ~LeastSquaresDeconvolution();

  /// Waits for each dot product. The two must not overlap.
  Convergence operator()(Queue& queue, const View<const T>& data, const View<T>& result);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
