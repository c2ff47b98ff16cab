// How the operations on images and boxes are planned and called.

#include "clkit/fft/fft.hpp"
#include "clkit/ops/arithmetic.hpp"
#include "clkit/ops/box_filter.hpp"
#include "clkit/ops/convolution.hpp"
#include "clkit/ops/gaussian_smoothing.hpp"
#include "clkit/ops/gradient.hpp"
#include "clkit/ops/power_spectrum.hpp"
#include "clkit/ops/sigma_clip.hpp"
#include "clkit/runtime/kernel.hpp"
#include "job.hpp"

namespace clkit::bench {
namespace {

void plan_statistics(Job& job, const SigmaClipOptions& options) {
  auto clip = std::make_shared<SigmaClip<Real>>(job.queue, job.shape(), options);
  const SigmaClipOutput<Real> output{.combined = job.output[0], .std = job.output[1]};
  job.enqueue = [&job, clip, output](const View<Real>& input) { (*clip)(job.queue, {input}, output); };
}

void plan_sigma_clip(Job& job, const Settings& settings) {
  const bool by_mad = settings.values.at("by_mad");
  plan_statistics(job, {.axis = settings.values.at("axis").get<int>(),
                        .center = by_mad ? Average::median : Average::mean,
                        .spread = by_mad ? Spread::mad : Spread::std});
}

void plan_median(Job& job, const Settings&) {
  plan_statistics(job, {.iterations = 0, .combine = Average::median});
}

void plan_scale(Job& job, const Settings& settings) {
  auto scale = std::make_shared<Scale<Real>>(job.queue);
  const Real factor = settings.values.at("factor");
  job.output = job.inputs.front();
  job.enqueue = [&job, scale, factor](const View<Real>& array) { (*scale)(job.queue, array, factor); };
}

void plan_add(Job& job, const Settings& settings) {
  auto add = std::make_shared<Add<Real>>(job.queue);
  const View<Real> term = std::exchange(job.output, job.inputs.front());
  job.queue.upload(settings.operand, term);
  job.enqueue = [&job, add, term](const View<Real>& sum) { (*add)(job.queue, sum, term); };
}

void plan_smoothing(Job& job, const Settings& settings) {
  const Covariance kernel{settings.values.at("xx"), settings.values.at("xy"), settings.values.at("yy")};
  plan_out_of_place<GaussianSmoothing<Real>>(job, kernel, SmoothingOptions{.edges = Edges::wrap});
}

void plan_convolution(Job& job, const Settings& settings) {
  const auto mode = settings.values.at("circular") ? ConvolutionMode::circular : ConvolutionMode::same;
  plan_out_of_place<Convolution<Real>>(job, settings.operand, settings.operand_shape,
                                       ConvolutionOptions{.mode = mode});
}

template <FftEngine engine>
void plan_transform(Job& job, const Settings& settings) {
  const auto output = as_complex(job.output);
  auto fft = std::make_shared<Fft<Real>>(job.queue, output.shape(), FftDirection::forward,
                                         FftOptions{.axes = settings.values.at("axes"), .engine = engine});
  job.enqueue = [&job, fft, output](const View<Real>& input) {
    (*fft)(job.queue, as_complex(input), output);
  };
}

PeriodicBox unit_spaced_box(const Job& job) {
  return {job.shape(), {job.shape().begin(), job.shape().end()}};
}

void plan_box_filter(Job& job, const Settings& settings) {
  const double radius = settings.values.at("radius");
  auto filter = std::make_shared<BoxFilter<Real>>(job.queue, unit_spaced_box(job), Window::tophat, radius);
  job.enqueue = [&job, filter](const View<Real>& input) { (*filter)(job.queue, input, job.output); };
}

void plan_power_spectrum(Job& job, const Settings&) {
  const PeriodicBox box = unit_spaced_box(job);
  auto measure = std::make_shared<PowerSpectrum<Real>>(job.queue, box, bin_edges(box));
  job.enqueue = [&job, measure](const View<Real>& input) {
    std::vector<Real> powers;
    for (const PowerBin& bin : (*measure)(job.queue, input)) powers.push_back(static_cast<Real>(bin.power));
    job.queue.upload(powers, job.output);
  };
}

void plan_driver_copy(Job& job, const Settings&) {
  job.enqueue = [&job](const View<Real>& input) { job.copy_to_output(input); };
}

/// The input's size must be a multiple of 4.
void plan_kernel_copy(Job& job, const Settings&) {
  const Source source{"copy.cl", R"(
kernel void copy(CK_VIEW(const float4, from), CK_VIEW(float4, to), long count) {
  const long i = get_global_id(0);
  if (i < count) to[i] = from[i];
})"};
  using Copy = Kernel<View<Real>, View<Real>, Index>;
  auto copy = std::make_shared<Copy>(job.queue.context(), KernelSpec{source, "copy"});
  job.enqueue = [&job, copy](const View<Real>& input) {
    const Index count = input.raw().bytes() / 16;
    (*copy)(job.queue, {.items = {count}}, input, job.output, count);
  };
}

const Operations operations{
    {"sigma-clip", plan_sigma_clip},
    {"median", plan_median},
    {"gradient", [](Job& to, const Settings&) { plan_out_of_place<Gradient<Real>>(to); }},
    {"divergence", [](Job& to, const Settings&) { plan_out_of_place<Divergence<Real>>(to); }},
    {"scale", plan_scale},
    {"add", plan_add},
    {"smoothing", plan_smoothing},
    {"convolution", plan_convolution},
    {"fft", plan_transform<FftEngine::fused>},
    {"clfft", plan_transform<FftEngine::clfft>},
    {"box-filter", plan_box_filter},
    {"power-spectrum", plan_power_spectrum},
    {"driver-copy", plan_driver_copy},
    {"kernel-copy", plan_kernel_copy},
};

}  // namespace
}  // namespace clkit::bench
