#include "clkit/fft/fft.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fft/transform.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

TransformSpec describe(const Shape& shape, const FftOptions& options, bool is_double, bool is_real,
                       bool inverse) {
  require_not_empty("fft: the array", shape);
  if (shape.empty()) fail("fft: the array has no axes");
  const int rank = static_cast<int>(shape.size());
  std::vector<int> axes;
  for (const int given : options.axes) {
    const int axis = normalize_axis(given, rank);
    if (std::find(axes.begin(), axes.end(), axis) != axes.end()) fail("fft: axis {} is named twice", axis);
    axes.push_back(axis);
  }
  if (axes.empty()) {
    axes.resize(rank);
    std::iota(axes.begin(), axes.end(), 0);
  }

  double points = 1;
  for (const int axis : axes) points *= static_cast<double>(shape[axis]);
  double scale = (options.norm == FftNorm::backward) == inverse ? 1 / points : 1;
  if (options.norm == FftNorm::ortho) scale = 1 / std::sqrt(points);
  return {is_double, shape, axes, is_real, inverse, scale};
}

template <class T>
constexpr bool is_double = std::is_same_v<T, double> || std::is_same_v<T, std::complex<double>>;

}  // namespace

Shape half_spectrum_shape(const Shape& real_shape, const FftOptions& options) {
  return describe(real_shape, options, false, true, false).spectrum_shape();
}

template <class In, class Out>
BasicFft<In, Out>::BasicFft(Queue& queue, const Shape& shape, FftDirection direction,
                            const FftOptions& options) requires(std::is_same_v<In, Out>)
    : input_shape_(shape), output_shape_(shape) {
  const bool inverse = direction == FftDirection::inverse;
  transform_ = make_transform(queue, describe(shape, options, is_double<In>, false, inverse), options.engine);
}

template <class In, class Out>
BasicFft<In, Out>::BasicFft(Queue& queue, const Shape& real_shape,
                            const FftOptions& options) requires(!std::is_same_v<In, Out>)
    : input_shape_(real_shape), output_shape_(half_spectrum_shape(real_shape, options)) {
  constexpr bool inverse = std::is_floating_point_v<Out>;
  if (inverse) std::swap(input_shape_, output_shape_);
  transform_ =
      make_transform(queue, describe(real_shape, options, is_double<In>, true, inverse), options.engine);
}

template <class In, class Out>
BasicFft<In, Out>::BasicFft(BasicFft&&) noexcept = default;
template <class In, class Out>
BasicFft<In, Out>& BasicFft<In, Out>::operator=(BasicFft&&) noexcept = default;
template <class In, class Out>
BasicFft<In, Out>::~BasicFft() = default;

template <class In, class Out>
void BasicFft<In, Out>::operator()(Queue& queue, const View<const In>& input, const View<Out>& output) {
  require_shape("fft: the input", input.raw(), input_shape_);
  require_shape("fft: the output", output.raw(), output_shape_);
  const bool is_in_place = std::is_same_v<In, Out> && input.layout() == output.layout();
  if (!is_in_place) require_separate("fft", input.raw(), output.raw());
  (*transform_)(queue, input.raw(), output.raw(), {});
}

template class BasicFft<std::complex<float>, std::complex<float>>;
template class BasicFft<std::complex<double>, std::complex<double>>;
template class BasicFft<float, std::complex<float>>;
template class BasicFft<double, std::complex<double>>;
template class BasicFft<std::complex<float>, float>;
template class BasicFft<std::complex<double>, double>;

}  // namespace clkit
