#include "measure/workloads.hpp"

#include <cmath>

#include "clkit/clkit.hpp"

namespace clkit::measure {
namespace {

using Floats = const View<float>&;

constexpr Index frames = 16;

Shape image(Index side) { return {side, side}; }
Shape field(Index side) { return {2, side, side}; }
Shape complex_image(Index side) { return {side, side, 2}; }
Shape stack(Index side) { return {frames, side / 4, side / 4}; }
Shape small_matrix(Index side) { return image(side / 4); }

/// Its edge is a power of two, or three times one.
Shape cube(Index side) {
  const auto fits = [&](Index edge) { return edge * edge * edge <= side * side; };
  Index edge = 2;
  while (fits(2 * edge)) edge *= 2;
  return Shape(3, fits(edge / 2 * 3) ? edge / 2 * 3 : edge);
}

PeriodicBox unit_spaced(const Shape& shape) { return {shape, {shape.begin(), shape.end()}}; }

template <class Plan, class... Arguments>
Call calling(Plan plan, Arguments... arguments) {
  return [shared = std::make_shared<Plan>(std::move(plan)), arguments...](Queue& queue) {
    (*shared)(queue, arguments...);
  };
}

auto clipping(const SigmaClipOptions& options) {
  return [options](Queue& queue, Floats input, Floats output) {
    SigmaClip<float> clip{queue, input.shape(), options};
    const SigmaClipOutput<float> results{start_of(output, clip.output_shape())};
    return calling(std::move(clip), SigmaClipInput<float>{input}, results);
  };
}

template <class Plan>
Call differences(Queue& queue, Floats input, Floats output) {
  Plan plan{queue, input.shape()};
  const View<float> result = start_of(output, plan.output_shape());
  return calling(std::move(plan), input, result);
}

Call scale(Queue& queue, Floats input, Floats output) {
  return calling(Scale<float>{queue}, start_of(output, input.shape()), -1.F);
}

Call add(Queue& queue, Floats input, Floats output) {
  return calling(Add<float>{queue}, start_of(output, input.shape()), input);
}

Call beam(Queue& queue, Floats input, Floats output) {
  const Covariance kernel = Beam{10, 7, 30}.in_pixels(unit_pixels);
  return calling(GaussianSmoothing<float>{queue, input.shape(), kernel, {.gain = 10}}, input,
                 start_of(output, input.shape()));
}

auto convolution(Index width, ConvolutionMethod method) {
  return [=](Queue& queue, Floats input, Floats output) {
    std::vector<float> taps;
    for (Index i = 1; i <= width * width; ++i)
      taps.push_back(static_cast<float>(std::sin(i * i) / static_cast<double>(width)));
    return calling(Convolution<float>{queue, input.shape(), taps, image(width), {.method = method}}, input,
                   start_of(output, input.shape()));
  };
}

Call fft(Queue& queue, Floats input, Floats output) {
  using Complex = std::complex<float>;
  const Shape shape = image(input.extent(0));
  const auto as_complex = [&](Floats view) {
    return View<Complex>{{view.raw().buffer, Layout::row_major(shape), sizeof(Complex)}};
  };
  return calling(Fft<float>{queue, shape, FftDirection::forward, {.norm = FftNorm::ortho}}, as_complex(input),
                 as_complex(output));
}

Call box_filter(Queue& queue, Floats input, Floats output) {
  return calling(BoxFilter<float>{queue, unit_spaced(input.shape()), Window::tophat, 2}, input,
                 start_of(output, input.shape()));
}

Call power_spectrum(Queue& queue, Floats input, Floats /*output*/) {
  const PeriodicBox box = unit_spaced(input.shape());
  return calling(PowerSpectrum<float>{queue, box, bin_edges(box)}, input);
}

Call gemv(Queue& /*queue*/, Floats input, Floats output) {
  return [input, x = input[0], y = start_of(output, {input.extent(0)})](Queue& queue) {
    blas::gemv(queue, 1.F, input, x, 0.F, y);
  };
}

Call gemm(Queue& /*queue*/, Floats input, Floats output) {
  return [input, product = start_of(output, input.shape())](Queue& queue) {
    blas::gemm(queue, 1.F, input, input, 0.F, product);
  };
}

}  // namespace

const std::vector<Workload>& workloads() {
  const auto sweep = [](const char* steps) {
    return std::vector<std::string>{"sweep.group", "sweep.lanes", steps};
  };
  static const std::vector<Workload> all{
      {"clip.rows", image, 1, clipping({.axis = 1}), {"clip"}},
      {"clip.columns", image, 1, clipping({.axis = 0}), {"clip"}},
      {"clip.stack",
       stack,
       1 + 1. / frames,
       clipping(
           {.axis = 0, .sigma_low = 5, .sigma_high = 5, .center = Average::median, .spread = Spread::mad}),
       {"clip.group"}},
      {"clip.median", image, 1, clipping({.iterations = 0, .combine = Average::median})},
      {"gradient", image, 3, differences<Gradient<float>>, sweep("sweep.gradient_steps")},
      {"divergence", field, 1.5, differences<Divergence<float>>, sweep("sweep.gradient_steps")},
      {"scale", image, 2, scale, sweep("sweep.steps")},
      {"add", image, 3, add, sweep("sweep.steps")},
      {"beam", image, 2, beam, {"fft"}},
      {"convolve.direct", image, 2, convolution(5, ConvolutionMethod::direct), {"direct"}},
      {"convolve.fourier", image, 2, convolution(63, ConvolutionMethod::fourier), {"fft"}},
      {"fft", complex_image, 2, fft, {"fft"}},
      {"filter", cube, 2, box_filter, {"fft"}},
      {"power-spectrum", cube, 1, power_spectrum},
      {"blas.gemv", image, 1, gemv},
      {"blas.gemm", small_matrix, 3, gemm},
  };
  return all;
}

}  // namespace clkit::measure
