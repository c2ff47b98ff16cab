#include "clkit/stream/convolution.hpp"

#include "runtime/fail.hpp"
#include "stream/frame.hpp"
#include "stream/roll.hpp"

namespace clkit::stream {
namespace {

/// Output i of the mode `same` is output i + centre() of `full`. `axis` counts from the end.
Index centre(const Shape& kernel_shape, const ConvolutionOptions& settings, Index axis) {
  const Index length = kernel_shape.end()[axis];
  const Index origin = settings.origin.empty() ? length / 2 : settings.origin.end()[axis];
  return settings.correlate ? length - 1 - origin : origin;
}

/// Any mode is `same` on a larger frame.
Frame frame_of(const Shape& shape, const Shape& kernel_shape, const ConvolutionOptions& settings) {
  const bool wraps = settings.mode == ConvolutionMode::circular;
  Frame frame{shape, Shape(shape.size()), Shape(shape.size()), wraps};
  for (Index axis = -std::min(std::ssize(shape), std::ssize(kernel_shape)); axis < 0; ++axis) {
    const Index n = shape.end()[axis];
    const Index k = kernel_shape.end()[axis];
    const Index c = centre(kernel_shape, settings, axis);
    const bool is_padded = settings.mode != ConvolutionMode::valid || k > n;
    const Index margin = !is_padded ? 0 : wraps ? k - 1 - c : c;
    const Index first_of_full = wraps ? c : settings.mode == ConvolutionMode::full ? 0 : std::min(n, k) - 1;
    frame.shape.end()[axis] = is_padded ? n + k - 1 : n;
    frame.input_corner.end()[axis] = -margin;
    frame.output_corner.end()[axis] = c - margin - first_of_full;
  }
  return frame;
}

template <class T>
Operations convolution(const Shape& shape, bool input_is_complex, std::span<const T> kernel,
                       const Shape& kernel_shape, const ConvolutionOptions& settings) {
  constexpr bool is_complex = !std::is_floating_point_v<T>;
  const auto plan = [=](Queue& queue, const Shape& block_shape) -> BlockFunction {
    const auto convolve =
        std::make_shared<Convolution<T>>(queue, block_shape, kernel, kernel_shape, settings);
    return [=](Queue& on, const Block& block) { (*convolve)(on, block.input<T>(), block.output<T>()); };
  };
  Operations operations;
  if (is_complex && !input_is_complex)
    operations.push_back(
        roll({.shape = shape, .from_complex = false}, std::is_same_v<T, std::complex<double>>));
  operations.push_back(on_parts({convolution_shape(shape, kernel_shape, settings),
                                 convolution_axes(shape, kernel_shape, settings), plan},
                                is_complex, is_complex));
  return operations;
}

}  // namespace

std::vector<AxisUse> convolution_axes(const Shape& shape, const Shape& kernel_shape,
                                      const ConvolutionOptions& settings) {
  const Shape result = convolution_shape(shape, kernel_shape, settings);
  std::vector<AxisUse> uses = same_axes(static_cast<int>(result.size()));
  for (Index axis = -std::min(std::ssize(shape), std::ssize(kernel_shape)); axis < 0; ++axis) {
    const Index reach = kernel_shape.end()[axis] - 1;
    const Index before = centre(kernel_shape, settings, axis);
    uses.end()[axis].halo = std::max(before, reach - before);
    if (reach > 0 && settings.mode != ConvolutionMode::same) uses.end()[axis] = {};
  }
  return uses;
}

template <class T>
Usage convolve(Queue& queue, std::span<const T> kernel, const Shape& kernel_shape,
               const ConvolutionOptions& settings, const Port& input, const Port& output,
               const PipelineOptions& options) {
  const io::StoredType type = working_type(!std::is_floating_point_v<T>, options.is_double);
  if (type != io::stored_type_of<T>() || (is_complex(input) && std::is_floating_point_v<T>))
    fail("convolve: the kernel must have the type of the result");
  const Shape result = convolution_shape(input.shape, kernel_shape, settings);
  if (output.shape != result)
    fail("convolve: the output has shape {}, but {} is needed", to_string(output.shape), to_string(result));

  std::vector<Route> routes{[&](const MakeScratch&) {
    return Passes{
        {input, convolution(input.shape, is_complex(input), kernel, kernel_shape, settings), output}};
  }};
  const auto in_frame = [&](const MakeScratch& scratch) {
    const Frame frame = frame_of(input.shape, kernel_shape, settings);
    ConvolutionOptions same = settings;
    same.mode = ConvolutionMode::same;
    return passes_in_frame(frame, input,
                           convolution(frame.shape, is_complex(input), kernel, kernel_shape, same), output,
                           scratch, options.is_double);
  };
  if (settings.mode != ConvolutionMode::same) routes.emplace_back(in_frame);
  // The kernel, and the copies that planning makes of it, one of them complex and in double precision.
  const Index kernel_bytes = std::ssize(kernel) * Index{4 * sizeof(T) + sizeof(std::complex<double>)};
  return run_first_fitting(queue, routes, options, kernel_bytes);
}

#define CLKIT_INSTANTIATE(T)                                                                                \
  template Usage convolve(Queue&, std::span<const T>, const Shape&, const ConvolutionOptions&, const Port&, \
                          const Port&, const PipelineOptions&)

CLKIT_INSTANTIATE(float);
CLKIT_INSTANTIATE(double);
CLKIT_INSTANTIATE(std::complex<float>);
CLKIT_INSTANTIATE(std::complex<double>);

}  // namespace clkit::stream
