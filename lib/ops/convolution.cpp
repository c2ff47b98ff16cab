#include "clkit/ops/convolution.hpp"

#include <algorithm>
#include <cmath>

#include "fft/fused_filter.hpp"
#include "ops/direct_convolution.hpp"
#include "ops/gap_spreading.hpp"
#include "ops/hooked_convolution.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

/// One axis of the job. Tap j of the filter is sample j + skipped of the kernel, once that is flipped
/// for correlation.
struct AxisGeometry {
  FilterAxis filter;
  Index kernel_extent;
  Index skipped;
};

AxisGeometry describe_axis(Index n, Index k, Index origin, const ConvolutionOptions& options) {
  const Index centre = options.correlate ? k - 1 - origin : origin;
  FilterAxis axis{.input = n, .output = n, .start = centre};
  if (options.mode == ConvolutionMode::circular) {
    return {
        {.input = n, .output = n, .start = centre % n, .highest = std::min(k, n) - 1, .is_periodic = true},
        k,
        0};
  }
  if (options.mode == ConvolutionMode::full) axis = {.input = n, .output = n + k - 1, .start = 0};
  if (options.mode == ConvolutionMode::valid)
    axis = {.input = n, .output = std::abs(n - k) + 1, .start = std::min(n, k) - 1};
  // Of a kernel larger than the data, some samples never meet it.
  const Index skipped = std::max<Index>(axis.start - (n - 1), 0);
  axis.start -= skipped;
  axis.highest = std::min(k - 1 - skipped, axis.start + axis.output - 1);
  return {axis, k, skipped};
}

/// The axes that are convolved. Leading kernel axes of length 1 only number planes.
std::vector<AxisGeometry> describe(const Shape& input, const Shape& kernel,
                                   const ConvolutionOptions& options) {
  require_not_empty("convolve: the input", input);
  require_not_empty("convolve: the kernel", kernel);
  if (kernel.empty()) fail("convolve: the kernel has no axes");
  const bool is_centred = options.mode == ConvolutionMode::same || options.mode == ConvolutionMode::circular;
  if (!options.origin.empty() && !is_centred)
    fail("convolve: an origin applies only to the modes same and circular");
  if (!options.origin.empty() && options.origin.size() != kernel.size()) {
    fail("convolve: the origin {} needs one index for each axis of the kernel, {}", to_string(options.origin),
         to_string(kernel));
  }

  std::vector<AxisGeometry> axes;
  for (Index axis = -std::ssize(kernel); axis < 0; ++axis) {
    const Index k = kernel.end()[axis];
    const Index origin = options.origin.empty() ? k / 2 : options.origin.end()[axis];
    if (origin < 0 || origin >= k)
      fail("convolve: the origin {} is outside the kernel, {}", to_string(options.origin), to_string(kernel));
    if (axes.empty() && k == 1 && axis < -1) continue;
    if (-axis > std::ssize(input))
      fail("convolve: the kernel, {}, has more axes than the input, {}", to_string(kernel), to_string(input));
    if (-axis > 3) fail("convolve: a kernel spans three axes at most, not shape {}", to_string(kernel));
    axes.push_back(describe_axis(input.end()[axis], k, origin, options));
  }

  const auto any_axis = [&](auto compare) {
    return std::any_of(axes.begin(), axes.end(),
                       [&](const AxisGeometry& a) { return compare(a.filter.input, a.kernel_extent); });
  };
  if (options.mode == ConvolutionMode::valid && any_axis(std::less{}) && any_axis(std::greater{})) {
    fail("convolve: mode valid needs the input, {}, or the kernel, {}, to be at least as large on every axis",
         to_string(input), to_string(kernel));
  }
  return axes;
}

bool is_finite(std::complex<double> value) {
  return std::isfinite(value.real()) && std::isfinite(value.imag());
}

struct Taps {
  Shape shape;
  std::vector<std::complex<double>> values;
};

/// The kernel as the filter takes it: flipped to correlate, cropped, and folded onto a period.
template <class T>
Taps make_taps(std::span<const T> kernel, const std::vector<AxisGeometry>& axes,
               const ConvolutionOptions& options) {
  Taps taps;
  for (const AxisGeometry& axis : axes) taps.shape.push_back(axis.filter.highest + 1);
  taps.values.resize(element_count(taps.shape));
  for (Index flat = 0; flat < std::ssize(kernel); ++flat) {
    std::complex<double> value{kernel[options.correlate ? std::ssize(kernel) - 1 - flat : flat]};
    if (options.correlate) value = std::conj(value);
    if (!is_finite(value)) continue;
    Index rest = flat;
    Index position = 0;
    Index stride = 1;
    bool is_used = true;
    for (auto axis = axes.rbegin(); axis != axes.rend(); rest /= axis->kernel_extent, ++axis) {
      Index tap = rest % axis->kernel_extent - axis->skipped;
      if (axis->filter.is_periodic) tap %= axis->filter.input;
      is_used = is_used && tap >= 0 && tap <= axis->filter.highest;
      position += tap * stride;
      stride *= axis->filter.highest + 1;
    }
    if (is_used) taps.values[position] += value;
  }
  return taps;
}

bool goes_directly(const Device& device, const FilterSpec& spec, const ConvolutionOptions& options) {
  if (options.method == ConvolutionMethod::fastest) {
    return options.engine == FftEngine::fused && DirectConvolution::beats_transforms(device, spec);
  }
  const bool is_direct = options.method == ConvolutionMethod::direct;
  if (is_direct && !DirectConvolution::is_possible(spec)) {
    fail("convolve: the direct method takes real kernels up to 16 x 16 x 32, or 256 along one axis");
  }
  return is_direct;
}

/// With the kernel on the device, and whether that is to be applied directly.
template <class T>
std::pair<FilterSpec, bool> describe_filter(Queue& queue, const Shape& input_shape, std::span<const T> kernel,
                                            const Shape& kernel_shape, const ConvolutionOptions& options) {
  if (std::ssize(kernel) != element_count(kernel_shape)) {
    fail("convolve: {} kernel values do not match shape {}", kernel.size(), to_string(kernel_shape));
  }
  const std::vector<AxisGeometry> axes = describe(input_shape, kernel_shape, options);
  const Taps taps = make_taps(kernel, axes, options);
  const bool interpolates = options.nan == NanTreatment::interpolate;
  const std::complex<double> given_sum = checked_kernel_sum(kernel, options);
  const std::complex<double> sum = options.correlate ? std::conj(given_sum) : given_sum;
  const std::complex<double> divisor = options.normalize ? sum : 1;
  std::vector<T> values(taps.values.size());
  std::transform(taps.values.begin(), taps.values.end(), values.begin(), [&](std::complex<double> tap) {
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(tap.real() / divisor.real());
    } else {
      return static_cast<T>(tap / divisor);
    }
  });

  FilterSpec spec{.label = "convolve",
                  .is_double = sizeof(std::real(T{})) == sizeof(double),
                  .is_complex = !std::is_floating_point_v<T>,
                  .planes = element_count({input_shape.begin(), input_shape.end() - std::ssize(axes)}),
                  .axes = {},
                  .engine = options.engine,
                  .kernel_sum = interpolates ? (sum / divisor).real() : 1,
                  .interpolates = interpolates};
  for (const AxisGeometry& axis : axes) spec.axes.push_back(axis.filter);
  const bool is_direct = goes_directly(queue.device(), spec, options);
  if (is_direct) std::reverse(values.begin(), values.end());
  spec.kernel = queue.upload(values, taps.shape).raw();
  return {spec, is_direct};
}

}  // namespace

Shape convolution_shape(const Shape& input, const Shape& kernel, const ConvolutionOptions& options) {
  const std::vector<AxisGeometry> axes = describe(input, kernel, options);
  Shape output = input;
  std::transform(axes.rbegin(), axes.rend(), output.rbegin(),
                 [](const AxisGeometry& a) { return a.filter.output; });
  return output;
}

template <class T>
std::complex<double> checked_kernel_sum(std::span<const T> kernel, const ConvolutionOptions& options) {
  const bool interpolates = options.nan == NanTreatment::interpolate;
  std::complex<double> sum = 0;
  double magnitude = 0;
  for (const std::complex<double> value : kernel) {
    if (!is_finite(value)) {
      if (options.nan == NanTreatment::propagate)
        fail("convolve: the kernel is not finite: it holds NaN or infinity");
      continue;
    }
    if (interpolates && value.imag() != 0) fail("convolve: cannot interpolate with a complex kernel");
    sum += value;
    magnitude += std::abs(value.real()) + std::abs(value.imag());
  }
  // Judged against the kernel's own size, so that its units do not matter.
  if ((options.normalize || interpolates) && !(std::abs(sum) > 1e-6 * magnitude))
    fail("convolve: cannot {} a kernel whose sum is zero", interpolates ? "interpolate with" : "normalize");
  return sum;
}

template std::complex<double> checked_kernel_sum(std::span<const float>, const ConvolutionOptions&);
template std::complex<double> checked_kernel_sum(std::span<const double>, const ConvolutionOptions&);
template std::complex<double> checked_kernel_sum(std::span<const std::complex<float>>,
                                                 const ConvolutionOptions&);
template std::complex<double> checked_kernel_sum(std::span<const std::complex<double>>,
                                                 const ConvolutionOptions&);

template <class T>
struct Convolution<T>::Plan {
  Shape input_shape;
  Shape output_shape;
  std::unique_ptr<Filter> filter = {};
  std::optional<GapSpreading> spread_gaps = {};
  std::optional<DirectConvolution> direct = {};  // In place of the two above.
};

template <class T>
Convolution<T>::Convolution(Queue& queue, const Shape& input_shape, std::span<const T> kernel,
                            const Shape& kernel_shape, const ConvolutionOptions& options)
    : plan_(new Plan{input_shape, convolution_shape(input_shape, kernel_shape, options)}) {
  const auto [spec, is_direct] = describe_filter(queue, input_shape, kernel, kernel_shape, options);
  if (is_direct) {
    plan_->direct.emplace(queue, spec, options.nan);
    return;
  }
  plan_->filter = Filter::make(queue, spec);
  if (options.nan == NanTreatment::propagate) plan_->spread_gaps.emplace(queue, spec, input_shape);
}

template <class T>
Convolution<T>::Convolution(Convolution&&) noexcept = default;
template <class T>
Convolution<T>& Convolution<T>::operator=(Convolution&&) noexcept = default;
template <class T>
Convolution<T>::~Convolution() = default;

template <class T>
const Shape& Convolution<T>::output_shape() const {
  return plan_->output_shape;
}

template <class T>
void Convolution<T>::operator()(Queue& queue, const View<const T>& input, const View<T>& output) {
  require_shape("convolve: the input", input.raw(), plan_->input_shape);
  require_shape("convolve: the output", output.raw(), plan_->output_shape);
  require_separate("convolve", input.raw(), output.raw());
  if (plan_->direct) return (*plan_->direct)(queue, input.raw(), output.raw());
  const Gate gate = (*plan_->filter)(queue, input.raw(), output.raw());
  if (plan_->spread_gaps) (*plan_->spread_gaps)(queue, input.raw(), output.raw(), gate);
}

template <class T>
std::unique_ptr<Filter> hooked_convolution(Queue& queue, const Shape& input_shape, std::span<const T> kernel,
                                           const Shape& kernel_shape, const ConvolutionOptions& options,
                                           const Hooks& hooks) {
  auto [spec, is_direct] = describe_filter(queue, input_shape, kernel, kernel_shape, options);
  if (is_direct || spec.interpolates || spec.engine != FftEngine::fused) return nullptr;
  spec.hooks = hooks;
  std::optional<Tiling> tiling = choose_tiling(queue.device(), spec);
  return tiling ? make_fused_filter(queue, spec, *std::move(tiling)) : nullptr;
}

template std::unique_ptr<Filter> hooked_convolution(Queue&, const Shape&, std::span<const float>,
                                                    const Shape&, const ConvolutionOptions&, const Hooks&);
template std::unique_ptr<Filter> hooked_convolution(Queue&, const Shape&, std::span<const double>,
                                                    const Shape&, const ConvolutionOptions&, const Hooks&);
template class Convolution<float>;
template class Convolution<double>;
template class Convolution<std::complex<float>>;
template class Convolution<std::complex<double>>;

}  // namespace clkit
