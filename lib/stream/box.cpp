#include "clkit/stream/box.hpp"

#include <cmath>

#include "runtime/fail.hpp"
#include "stream/transform_stages.hpp"

namespace clkit::stream {
namespace {

Operation on_spectrum(const PeriodicBox& box, bool in_place, Planner plan) {
  return on_parts({half_spectrum_shape(box.shape), same_axes(box.rank()), std::move(plan), in_place}, true,
                  true);
}

/// One value that is not finite spoils every element of a transform, so the first speaks for all.
template <class T>
void require_finite_start(Queue& queue, const View<T>& values) {
  const T first = queue.download(values.with({{1}, {1}, values.layout().offset}))[0];
  if (!std::isfinite(std::abs(first))) throw NotFinite();
}

bool is_first(const Block& block) { return block.fresh.corner == Shape(block.corner.size()); }

template <class T>
Operation fused_filter(const BoxJob& job, Window window, double radius) {
  const auto plan = [=](Queue& queue, const Shape&) -> BlockFunction {
    return [filter = std::make_shared<BoxFilter<T>>(queue, job.box, window, radius, job.engine)](
               Queue& on, const Block& block) {
      (*filter)(on, block.input<T>(), block.output<T>());
      require_finite_start(on, block.output<T>());
    };
  };
  return {job.box.shape, same_axes(job.box.rank(), job.box.rank()), plan};
}

template <class T>
Operation windowing_in(const PeriodicBox& box, Window window, double radius, bool in_place) {
  return on_spectrum(box, in_place, [=](Queue& queue, const Shape&) -> BlockFunction {
    return [radius, multiply = std::make_shared<SpectrumWindow<T>>(queue, box, window)](Queue& on,
                                                                                        const Block& block) {
      const auto modes = block.input<std::complex<T>>();
      if (is_first(block)) require_finite_start(on, modes);
      (*multiply)(on, radius, modes, block.output<std::complex<T>>(), block.corner);
    };
  });
}

/// The last block leaves the result in `bins`.
template <class T>
Operation binning(const PeriodicBox& box, const std::vector<double>& edges, std::vector<PowerBin>& bins) {
  return on_spectrum(box, true, [&](Queue& queue, const Shape& shape) -> BlockFunction {
    const auto sums = std::make_shared<PowerBinning<T>>(queue, box, edges, shape);
    return [&bins, sums, left = element_count(half_spectrum_shape(box.shape))](Queue& on,
                                                                               const Block& block) mutable {
      const auto modes = block.fresh_part(block.input<std::complex<T>>());
      if (is_first(block)) require_finite_start(on, modes);
      sums->add(on, modes, block.fresh.corner);
      if ((left -= modes.size()) == 0) bins = sums->take(on);
    };
  });
}

template <class T>
Passes filter_passes(const BoxJob& job, Window window, const std::vector<double>& radii,
                     const AxisGroups& groups, const Port& input, const Port& output,
                     const MakeScratch& scratch) {
  const Shape& shape = job.box.shape;
  const auto result = [&](Index number) { return output.part(number * element_count(shape), shape); };
  if (radii.size() == 1 && groups.size() == 1)
    return {{input, {fused_filter<T>(job, window, radii[0])}, result(0)}};

  constexpr bool is_double = std::is_same_v<T, double>;
  std::vector<Operations> forward =
      transform_stages(real_transform(job, FftDirection::forward), groups, false, is_double);
  // For one radius the last axis goes there and back in one pass, and the spectrum is not kept.
  Operations before_window;
  if (radii.size() == 1) {
    before_window = forward.back();
    forward.pop_back();
  }
  const Port spectrum = scratch(half_spectrum_shape(shape), working_type(true, is_double));
  const Port windowed =
      radii.size() > 1 && groups.size() > 1 ? scratch(spectrum.shape, spectrum.type) : spectrum;
  Passes passes;
  add_passes(passes, input, forward, spectrum, spectrum);
  for (Index number = 0; number < std::ssize(radii); ++number) {
    std::vector<Operations> back =
        transform_stages(real_transform(job, FftDirection::inverse), groups, true, is_double);
    back[0].insert(back[0].begin(),
                   windowing_in<T>(job.box, window, radii[number], !spectrum.on_device.buffer));
    back[0].insert(back[0].begin(), before_window.begin(), before_window.end());
    add_passes(passes, spectrum, back, windowed, result(number));
  }
  return passes;
}

void require_field(const PeriodicBox& box, const Port& input) {
  box.validate();
  if (input.shape != box.shape)
    fail("a field of shape {} is not in a box of shape {}", to_string(input.shape), to_string(box.shape));
  if (is_complex(input)) fail("a box's field must be real");
}

}  // namespace

FftJob real_transform(const BoxJob& job, FftDirection direction) {
  return {job.box.shape, direction, {.norm = FftNorm::forward, .engine = job.engine}, true};
}

Operation finite_check(const Shape& box, bool is_double) {
  return on_spectrum({box, {}}, true, [=](Queue&, const Shape&) -> BlockFunction {
    return [=](Queue& queue, const Block& block) {
      if (!is_first(block)) return;
      is_double ? require_finite_start(queue, block.input<std::complex<double>>())
                : require_finite_start(queue, block.input<std::complex<float>>());
    };
  });
}

Operation windowing(const PeriodicBox& box, Window window, double radius, bool in_place, bool is_double) {
  return (is_double ? windowing_in<double> : windowing_in<float>)(box, window, radius, in_place);
}

Usage filter(Queue& queue, const BoxJob& job, Window window, const std::vector<double>& radii,
             const Port& input, const Port& output, const PipelineOptions& options) {
  require_field(job.box, input);
  if (radii.empty()) fail("filter: there is no radius");
  for (const double radius : radii) require_radius(radius);
  if (element_count(output.shape) != std::ssize(radii) * element_count(input.shape)) {
    fail("filter: an output of shape {} does not hold {} fields of shape {}", to_string(output.shape),
         radii.size(), to_string(input.shape));
  }
  const auto passes = [&](const AxisGroups& groups, const MakeScratch& scratch) {
    return (options.is_double ? filter_passes<double> : filter_passes<float>)(job, window, radii, groups,
                                                                              input, output, scratch);
  };
  const FftJob forward = real_transform(job, FftDirection::forward);
  const std::vector<AxisGroups> ways = divisions(forward);
  std::vector<Route> routes;
  // With room to spare, the spectrum stays on the device between radii.
  const Index spectrum_bytes =
      element_count(forward.spectrum_shape()) * working_type(true, options.is_double).bytes;
  if (radii.size() > 1 &&
      Limits{options.budget, queue.device()}.allow({4 * spectrum_bytes, spectrum_bytes})) {
    routes.emplace_back([&](const MakeScratch&) {
      return passes(ways[0], [&](const Shape& shape, const io::StoredType& type) {
        return make_store(queue, shape, type, options.budget);
      });
    });
  }
  for (const AxisGroups& groups : ways) routes.emplace_back(std::bind_front(passes, groups));
  return run_first_fitting(queue, routes, options);
}

Usage power_spectrum(Queue& queue, const BoxJob& job, const std::vector<double>& edges, const Port& input,
                     std::vector<PowerBin>& bins, const PipelineOptions& options) {
  require_field(job.box, input);
  return fft_between(queue, real_transform(job, FftDirection::forward), input, {},
                     {(options.is_double ? binning<double> : binning<float>)(job.box, edges, bins)}, {},
                     options);
}

}  // namespace clkit::stream
