#include "clkit/stream/fft.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/fail.hpp"
#include "stream/roll.hpp"
#include "stream/transform_stages.hpp"

namespace clkit::stream {
namespace {

template <class In, class Out>
BlockFunction block_function(BasicFft<In, Out> fft) {
  return [plan = std::make_shared<BasicFft<In, Out>>(std::move(fft))](Queue& queue, const Block& block) {
    (*plan)(queue, block.input<const In>(), block.output<Out>());
  };
}

template <class T>
Planner transform_planner(const FftJob& pass) {
  return [pass](Queue& queue, Shape shape) {
    if (!pass.is_real) return block_function(Fft<T>{queue, shape, pass.direction, pass.options});
    if (pass.direction == FftDirection::forward)
      return block_function(RealFft<T>{queue, shape, pass.options});
    shape[pass.options.axes.back()] = pass.shape[pass.options.axes.back()];
    return block_function(InverseRealFft<T>{queue, shape, pass.options});
  };
}

/// The axes must be given, and not be negative.
Operation transform(const FftJob& pass, bool is_double) {
  std::vector<AxisUse> uses = same_axes(static_cast<int>(pass.shape.size()));
  for (const int axis : pass.options.axes) uses[axis] = {};
  const bool is_forward = pass.direction == FftDirection::forward;
  return on_parts({.output_shape = is_forward ? pass.spectrum_shape() : pass.shape,
                   .axes = uses,
                   .plan = is_double ? transform_planner<double>(pass) : transform_planner<float>(pass),
                   .in_place = !pass.is_real},
                  !(pass.is_real && is_forward), !pass.is_real_inverse());
}

Operations stage(const FftJob& pass, bool input_is_complex, bool is_double) {
  const bool is_forward = pass.direction == FftDirection::forward;
  const Shape spectrum = pass.spectrum_shape();
  Shape shifts(spectrum.size());
  for (const int axis : pass.options.axes) {
    const Index n = spectrum[axis];
    const bool is_halved = pass.is_real && axis == pass.options.axes.back();
    if (pass.is_centred && !is_halved) shifts[axis] = is_forward ? n / 2 : (n - n / 2) % n;
  }
  const bool moves = shifts != Shape(spectrum.size());
  const bool takes_part = pass.part != ComplexPart::both;

  if (is_forward && !pass.is_real && !input_is_complex) {  // half of the spectrum mirrors the rest
    FftJob half = pass;
    half.is_real = true;
    return {transform(half, is_double),
            roll({spectrum, shifts, true, pass.part, pass.options.axes}, is_double)};
  }
  Operations operations;
  if (!is_forward && (moves || !input_is_complex))
    operations.push_back(roll({spectrum, shifts, input_is_complex}, is_double));
  operations.push_back(transform(pass, is_double));
  if ((is_forward && moves) || takes_part)
    operations.push_back(roll({spectrum, is_forward ? shifts : Shape{}, true, pass.part}, is_double));
  return operations;
}

}  // namespace

Shape FftJob::spectrum_shape() const {
  const Shape half = half_spectrum_shape(shape, options);
  return is_real ? half : shape;
}

std::vector<AxisGroups> divisions(const FftJob& job) {
  std::vector<int> axes = job.options.axes;
  for (int& axis : axes) axis = normalize_axis(axis, static_cast<int>(job.shape.size()));
  if (axes.empty()) {
    axes.resize(job.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  // The first pass takes the last axes of this list: the halved one, then those with contiguous lines.
  std::sort(axes.begin(), axes.end() - (job.is_real ? 1 : 0));

  std::vector<AxisGroups> result;
  for (auto first = axes.begin(); first != axes.end(); ++first) {
    AxisGroups& groups = result.emplace_back(1, std::vector<int>(first, axes.end()));
    for (auto axis = std::make_reverse_iterator(first); axis != axes.rend(); ++axis) {
      if (job.shape[*axis] > 1) groups.push_back({*axis});
    }
  }
  return result;
}

std::vector<Operations> transform_stages(const FftJob& job, const AxisGroups& groups, bool input_is_complex,
                                         bool is_double) {
  std::vector<Operations> stages;
  for (std::size_t done = 0; done < groups.size(); ++done) {
    const std::size_t group = job.is_real_inverse() ? groups.size() - 1 - done : done;
    FftJob pass = job;
    pass.options.axes = groups[group];
    pass.is_real = job.is_real && group == 0;
    if (!pass.is_real) pass.shape = job.spectrum_shape();
    if (done + 1 < groups.size()) pass.part = ComplexPart::both;
    stages.push_back(stage(pass, input_is_complex || done > 0, is_double));
  }
  return stages;
}

Usage fft(Queue& queue, const FftJob& job, const Port& input, const Port& output,
          const PipelineOptions& options) {
  const Shape spectrum = job.spectrum_shape();
  const bool is_forward = job.direction == FftDirection::forward;
  const Shape& expected = is_forward ? job.shape : spectrum;
  if (input.shape != expected)
    fail("fft: the input has shape {}, but {} is needed", to_string(input.shape), to_string(expected));
  if (job.is_real_inverse() && job.part != ComplexPart::both) fail("fft: a real result has no parts");
  if (job.is_real && is_forward && is_complex(input)) fail("fft: a real transform needs real input");
  return fft_between(queue, job, input, {}, {}, output, options);
}

Usage fft_between(Queue& queue, const FftJob& job, const Port& input, const Operations& before,
                  const Operations& after, const Port& output, const PipelineOptions& options) {
  std::vector<Route> routes;
  for (const AxisGroups& groups : divisions(job)) {
    routes.emplace_back([&, groups](const MakeScratch& scratch) {
      std::vector<Operations> stages = transform_stages(job, groups, is_complex(input), options.is_double);
      stages.front().insert(stages.front().begin(), before.begin(), before.end());
      stages.back().insert(stages.back().end(), after.begin(), after.end());
      Passes passes;
      add_passes(
          passes, input, stages,
          groups.size() > 1 ? scratch(job.spectrum_shape(), working_type(true, options.is_double)) : Port{},
          output);
      return passes;
    });
  }
  return run_first_fitting(queue, routes, options);
}

}  // namespace clkit::stream
