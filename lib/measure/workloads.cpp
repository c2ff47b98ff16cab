#include "measure/workloads.hpp"

#include <cmath>

#include "clkit/clkit.hpp"
#include "runtime/staging.hpp"

namespace clkit::measure {
namespace {

using Floats = const View<float>&;

constexpr Index frames = 16;

Shape image(Index side) { return {side, side}; }
Shape field(Index side) { return {2, side, side}; }
Shape complex_image(Index side) { return {side, side, 2}; }
Shape stack(Index side) { return {frames, side / 4, side / 4}; }
Shape small_matrix(Index side) { return image(side / 4); }
Shape small_image(Index side) { return image(side / 2); }
Shape recording(Index side) { return {side * side}; }
Shape pulses(Index side) { return {side / 16, side, 2}; }
Shape visibilities(Index side) { return {side / 4, side / 4, 2}; }

/// Its edge is a power of two, or three times one.
Shape cube(Index side) {
  const auto fits = [&](Index edge) { return edge * edge * edge <= side * side; };
  Index edge = 2;
  while (fits(2 * edge)) edge *= 2;
  return Shape(3, fits(edge / 2 * 3) ? edge / 2 * 3 : edge);
}

Shape small_cube(Index side) { return cube(side / 2); }

View<std::complex<float>> complex_start_of(Floats buffer, const Shape& shape) {
  return View<std::complex<float>>{
      {buffer.raw().buffer, Layout::row_major(shape), sizeof(std::complex<float>)}};
}

/// Its peak is 1.
std::vector<float> round_psf(Index width) {
  std::vector<float> psf(width * width);
  const Index reach = width / 2;
  for (Index y = -reach; y <= reach; ++y) {
    for (Index x = -reach; x <= reach; ++x)
      psf[(y + reach) * width + x + reach] = 1 / (1 + static_cast<float>(x * x + y * y) / 4);
  }
  return psf;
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
  const Shape shape = image(input.extent(0));
  return calling(Fft<float>{queue, shape, FftDirection::forward, {.norm = FftNorm::ortho}},
                 complex_start_of(input, shape), complex_start_of(output, shape));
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

Call spectrogram(Queue& queue, Floats input, Floats output) {
  Spectrogram<float> plan{queue, input.shape(), {.nfft = 1024}};
  const View<float> result = start_of(output, plan.output_shape());
  return calling(std::move(plan), input, result);
}

Call max_filter(Queue& queue, Floats input, Floats output) {
  return calling(MaxFilter<float>{queue, input.shape(), Footprint::diamond(20)}, input,
                 start_of(output, input.shape()));
}

Call denoise(Queue& queue, Floats input, Floats output) {
  return calling(TotalVariation<float>{queue, input.shape(), {.tolerance = 0, .iterations = 20}}, input,
                 start_of(output, input.shape()));
}

Call deconvolve(Queue& queue, Floats input, Floats output) {
  constexpr Index width = 31;
  return calling(
      RichardsonLucy<float>{
          queue, input.shape(), round_psf(width), image(width), {.iterations = 5, .zeroes_negative = true}},
      input, start_of(output, input.shape()));
}

/// In place. The steps keep the energy, and the nonlinearity is so weak that they converge on noise.
Call propagate(Queue& queue, Floats input, Floats output) {
  const Shape shape{input.extent(0), input.extent(1)};
  return calling(Propagation<float>{queue, shape, {.dz = 0.1, .beta = {0, 0, -1}, .gamma = 1e-4}},
                 complex_start_of(output, shape), Index{10});
}

Call clean(Queue& queue, Floats input, Floats output) {
  constexpr Index width = 127;
  const View<float> both = start_of(output, field(input.extent(0)));
  const Call cycle = calling(Clean<float>{queue, input.shape(), queue.upload(round_psf(width), image(width))},
                             both[0], both[1], CleanLimits{.components = 1000, .sigmas = 0, .major_gain = 1});
  return [input, output, cycle](Queue& on) {
    copy_elements(on, input.raw(), 0, output.raw(), 0, input.size());
    cycle(on);
  };
}

/// Arcs that crowd toward the centre, as an array's baselines do, on a field of 2 degrees.
Call gridding(Queue& queue, Floats input, Floats output) {
  const Index arcs = input.extent(0);
  const Index count = arcs * input.extent(1);
  const double pixel = 0.035 / static_cast<double>(2 * arcs);
  const double longest = 0.4 / pixel;
  std::vector<double> rows;
  rows.reserve(3 * count);
  for (Index i = 0; i < count; ++i) {
    const auto arc = std::floor(static_cast<double>(i) / static_cast<double>(arcs));
    const double length = longest * std::exp(-4 * arc / static_cast<double>(arcs));
    const double angle = 2.4 * arc + 2 * static_cast<double>(i % arcs) / static_cast<double>(arcs);
    rows.insert(rows.end(),
                {length * std::cos(angle), 0.8 * length * std::sin(angle), 0.6 * length * std::sin(angle)});
  }
  const SkyGrid sky{2 * arcs, 2 * arcs, pixel, pixel};
  const auto gridder = std::make_shared<Gridder<float>>(
      queue, sky, GridderOptions{.max_samples = count, .max_w = 0.6 * longest});
  const Visibilities<float> samples{queue.upload(rows, {count, 3}), complex_start_of(input, {count, 1})};
  return [gridder, samples, dirty = start_of(output, sky.shape())](Queue& on) {
    gridder->add(on, samples);
    gridder->take(on, dirty);
  };
}

/// Cells of 1 Mpc near z = 8.
Call ionize(Queue& queue, Floats input, Floats output) {
  const cosmo::Collapse collapse{0.14, cosmo::usual_threshold, 6,
                                 [](double radius) { return 2.8 / std::sqrt(radius); }, 0.045};
  const Index cells = input.extent(0);
  return calling(
      cosmo::Ionization<float>{queue, {static_cast<double>(cells), cells, collapse, {.efficiency = 10}}},
      input, start_of(output, input.shape()));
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
      {"spectrogram", recording, 2, spectrogram},
      {"max-filter", image, 2, max_filter},
      {"denoise", small_image, 2, denoise},
      {"deconvolve", small_image, 2, deconvolve},
      {"propagate", pulses, 2, propagate},
      {"clean", small_image, 2, clean},
      {"gridding", visibilities, 6, gridding},
      {"ionize", small_cube, 2, ionize},
  };
  return all;
}

}  // namespace clkit::measure
