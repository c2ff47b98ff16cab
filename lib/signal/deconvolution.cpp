#include "clkit/signal/deconvolution.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "clkit/ops/arithmetic.hpp"
#include "clkit/ops/blas.hpp"
#include "clkit/ops/gradient.hpp"
#include "ops/hooked_convolution.hpp"
#include "ops/instantiate.hpp"
#include "ops/sweep.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

template <class T>
class Pointwise {
 public:
  Pointwise(const Queue& queue, const char* entry)
      : kernel_(queue.context(), sizeof(T), {embedded("signal/deconvolution.cl"), entry}, 4) {}

  template <class... Scalars>
  void operator()(Queue& queue, const RawViews& views, const Scalars&... scalars) {
    const Index given =
        std::ranges::count_if(views, [](const RawView& view) { return view.buffer != nullptr; });
    for_each_view_slab(views, 0, SweepKernel::rank, [&](const RawViews& slab) {
      kernel_(queue, slab, given * Index{sizeof(T)}, scalars...);
    });
  }

 private:
  SweepKernel kernel_;
};

/// With `correlate`, the adjoint.
ConvolutionOptions blurring(bool correlate) {
  return {.nan = NanTreatment::zero, .correlate = correlate, .normalize = true};
}

void check_views(const Shape& shape, const RawView& data, const RawView& result) {
  require_shape("deconvolve: the data", data, shape);
  require_shape("deconvolve: the result", result, shape);
  require_separate("deconvolve", data, result);
}

/// The arguments of signal/lucy_step.cl. Its arrays are laid out like the convolution's output.
template <class T>
struct LucyStep {
  View<T> operand;
  bool divides = false;
  double share = 0;
  double least = 0;
  View<T> weights = {};
};

/// A convolution and then a step, in one pass where the convolution takes a hook.
template <class T>
class LucyBlur {
 public:
  LucyBlur(Queue& queue, const Shape& shape, std::span<const T> psf, const Shape& psf_shape, bool is_adjoint)
      : fused_(hooked_convolution(queue, shape, psf, psf_shape, blurring(is_adjoint), hooks(queue.device()))),
        step_(queue, "lucy_step") {
    if (fused_) return;
    plain_.emplace(queue, shape, psf, psf_shape, blurring(is_adjoint));
    convolved_ = Array<T>{queue.context(), shape};
  }

  void operator()(Queue& queue, const View<T>& input, const LucyStep<T>& step, const View<T>& output) {
    if (!plain_) {
      (*fused_)(queue, input.raw(), output.raw(),
                {{step.operand.native(), step.weights.native()}, {step.divides}, {step.share, step.least}});
      return;
    }
    (*plain_)(queue, input, convolved_);
    step_(queue, {convolved_.raw(), step.operand.raw(), step.weights.raw(), output.raw()},
          cl_int{step.divides}, static_cast<T>(step.share), static_cast<T>(step.least));
  }

 private:
  static Hooks hooks(const Device& device) {
    Hooks hooks;
    (device.vector_bytes > 0 ? hooks.reals : hooks.dest) = "signal/lucy_hook.cl";
    return hooks;
  }

  std::unique_ptr<Filter> fused_;
  Pointwise<T> step_;
  std::optional<Convolution<T>> plain_;
  Array<T> convolved_;
};

}  // namespace

template <class T>
void check_psf(const Shape& shape, std::span<const T> psf, const Shape& psf_shape) {
  convolution_shape(shape, psf_shape, {});
  if (!std::ranges::all_of(psf, [](T value) { return std::isfinite(value); }))
    fail("the PSF has values that are not finite");
  if (!(std::accumulate(psf.begin(), psf.end(), 0.) > 0)) fail("the PSF's sum must be above 0");
}

int psf_rank(const Shape& psf_shape) {
  const auto first = std::ranges::find_if(psf_shape, [](Index extent) { return extent != 1; });
  return std::max(1, static_cast<int>(psf_shape.end() - first));
}

template <class T>
struct RichardsonLucy<T>::Plan {
  Plan(Queue& queue, const Shape& shape, std::span<const T> psf, const Shape& psf_shape,
       const RichardsonLucyOptions& settings)
      : options(settings),
        blur(queue, shape, psf, psf_shape, false),
        adjoint(queue, shape, psf, psf_shape, true),
        start(queue, "lucy_start"),
        fill_gaps(queue, "fill_gaps"),
        data(queue.context(), shape),
        ratio(queue.context(), shape),
        estimate(queue.context(), shape),
        weights(queue.context(), shape),
        findings(queue.context(), {2}) {
    const double sum = std::accumulate(psf.begin(), psf.end(), 0.);
    for (const T value : psf) spike_share += (value / sum) * (value / sum);
  }

  RichardsonLucyOptions options;
  LucyBlur<T> blur, adjoint;
  Pointwise<T> start, fill_gaps;
  Array<T> data, ratio, estimate, weights;
  Array<cl_int> findings;
  double spike_share =
      0;  ///< What blurring twice leaves of a lone sample: the least that fits are likely to be.
};

template <class T>
RichardsonLucy<T>::RichardsonLucy(Queue& queue, const Shape& shape, std::span<const T> psf,
                                  const Shape& psf_shape, const RichardsonLucyOptions& options) {
  if (options.iterations < 1) fail("Richardson-Lucy needs at least 1 iteration, not {}", options.iterations);
  std::vector<T> taps{psf.begin(), psf.end()};
  for (T& tap : taps) {
    if (tap < 0 && !options.zeroes_negative) fail("Richardson-Lucy needs a PSF without negative values");
    tap = std::max(tap, T{0});
  }
  check_psf<T>(shape, taps, psf_shape);
  plan_ = std::make_unique<Plan>(queue, shape, taps, psf_shape, options);
}

template <class T>
void RichardsonLucy<T>::operator()(Queue& queue, const View<const T>& data, const View<T>& result) {
  Plan& plan = *plan_;
  check_views(plan.data.shape(), data.raw(), result.raw());
  queue.upload(std::array<cl_int, 2>{}, plan.findings);
  plan.start(queue, {data.raw(), plan.data.raw(), plan.ratio.raw(), plan.estimate.raw()},
             plan.findings.native());
  const std::vector<cl_int> findings = queue.download(plan.findings);
  if (findings[0] != 0 && !plan.options.zeroes_negative)
    throw NegativeData("Richardson-Lucy needs data without negative values");

  // Gaps add nothing to the correction, so it is scaled up by the share of the PSF that they take.
  View<T> weights;
  if (findings[1] != 0) {
    weights = plan.weights;
    plan.adjoint(queue, plan.estimate, {plan.estimate}, weights);
    plan.adjoint(queue, plan.ratio, {weights, true, 1e-3}, weights);
  }
  // The first estimate is 1 in any unit, so only later ones compare with the data.
  LucyStep<T> divide{plan.data, true, 0, 100 * std::numeric_limits<T>::epsilon()};
  for (int iteration = 0; iteration < plan.options.iterations; ++iteration) {
    plan.blur(queue, plan.estimate, divide, plan.ratio);
    plan.adjoint(queue, plan.ratio, {.operand = plan.estimate, .weights = weights}, plan.estimate);
    divide = {plan.data, true, 1e-3 * plan.spike_share};
  }
  plan.fill_gaps(queue, {data.raw(), plan.estimate.raw(), result.raw()}, T{1},
                 std::numeric_limits<T>::quiet_NaN());
}

template <class T>
struct LeastSquaresDeconvolution<T>::Plan {
  Plan(Queue& queue, Shape whole, const Shape& plane, std::span<const T> psf, const Shape& psf_shape,
       const LeastSquaresOptions& settings)
      : shape(std::move(whole)),
        options(settings),
        blur(queue, plane, psf, psf_shape, blurring(false)),
        adjoint(queue, plane, psf, psf_shape, blurring(true)),
        gradient(queue, plane, all_axes(plane)),
        divergence(queue, gradient.output_shape()),
        scale(queue),
        add(queue),
        fill_gaps(queue, "fill_gaps"),
        solution(queue.context(), plane),
        residual(queue.context(), plane),
        direction(queue.context(), plane),
        product(queue.context(), plane),
        scratch(queue.context(), plane),
        slopes(queue.context(), gradient.output_shape()) {}

  static std::vector<int> all_axes(const Shape& plane) {
    std::vector<int> axes(plane.size());
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
  }

  /// The matrix of the normal equations, times `direction`.
  void multiply(Queue& queue, const View<const T>& data) {
    blur(queue, direction, scratch);
    fill_gaps(queue, {data.raw(), scratch.raw(), scratch.raw()}, T{1}, T{0});
    adjoint(queue, scratch, product);
    gradient(queue, direction, slopes);
    divergence(queue, slopes, scratch);
    add(queue, product, scratch, static_cast<T>(-options.weight));
  }

  Convergence solve(Queue& queue, const View<const T>& data, const View<T>& result) {
    // With data of length 1 the dot products neither overflow nor underflow, whatever the unit.
    fill_gaps(queue, {data.raw(), data.raw(), scratch.raw()}, T{1}, T{0});
    const T length = std::max(blas::nrm2(queue, scratch), std::numeric_limits<T>::min());
    scale(queue, scratch, 1 / length);
    adjoint(queue, scratch, residual);
    for (const View<T>& zeroed : {View<T>{solution}, View<T>{direction}})
      fill_gaps(queue, {residual.raw(), residual.raw(), zeroed.raw()}, T{0}, T{0});

    const double first = blas::dot(queue, residual, residual);
    Convergence state{0, first > 0 ? 1. : 0.};
    for (double square = first;
         state.iterations < options.iterations && state.residual > options.tolerance;) {
      add(queue, direction, residual);
      multiply(queue, data);
      const double curvature = blas::dot(queue, direction, product);
      if (!(curvature > 0)) break;
      const auto step = static_cast<T>(square / curvature);
      add(queue, solution, direction, step);
      add(queue, residual, product, -step);
      const double before = std::exchange(square, blas::dot(queue, residual, residual));
      scale(queue, direction, static_cast<T>(square / before));
      state = {state.iterations + 1, std::sqrt(square / first)};
    }
    fill_gaps(queue, {data.raw(), solution.raw(), result.raw()}, length, std::numeric_limits<T>::quiet_NaN());
    return state;
  }

  void solve_planes(Queue& queue, const View<const T>& data, const View<T>& result, Convergence& worst) {
    if (data.rank() > solution.rank()) {
      for (Index plane = 0; plane < data.extent(0); ++plane)
        solve_planes(queue, data[plane], result[plane], worst);
      return;
    }
    const Convergence state = solve(queue, data, result);
    worst = {std::max(worst.iterations, state.iterations), std::max(worst.residual, state.residual)};
  }

  Shape shape;
  LeastSquaresOptions options;
  Convolution<T> blur, adjoint;
  Gradient<T> gradient;
  Divergence<T> divergence;
  Scale<T> scale;
  Add<T> add;
  Pointwise<T> fill_gaps;
  Array<T> solution, residual, direction, product, scratch, slopes;
};

template <class T>
LeastSquaresDeconvolution<T>::LeastSquaresDeconvolution(Queue& queue, const Shape& shape,
                                                        std::span<const T> psf, const Shape& psf_shape,
                                                        const LeastSquaresOptions& options) {
  if (!(options.weight >= 0 && std::isfinite(options.weight) && options.tolerance >= 0) ||
      options.iterations < 1)
    fail("least squares needs a weight and a tolerance of 0 or more, and at least 1 iteration");
  check_psf(shape, psf, psf_shape);
  plan_ = std::make_unique<Plan>(queue, shape, Shape{shape.end() - psf_rank(psf_shape), shape.end()}, psf,
                                 psf_shape, options);
}

template <class T>
Convergence LeastSquaresDeconvolution<T>::operator()(Queue& queue, const View<const T>& data,
                                                     const View<T>& result) {
  check_views(plan_->shape, data.raw(), result.raw());
  Convergence worst;
  plan_->solve_planes(queue, data, result, worst);
  return worst;
}

template void check_psf(const Shape&, std::span<const float>, const Shape&);
template void check_psf(const Shape&, std::span<const double>, const Shape&);
CLKIT_INSTANTIATE_PLAN(RichardsonLucy);
CLKIT_INSTANTIATE_PLAN(LeastSquaresDeconvolution);

}  // namespace clkit
