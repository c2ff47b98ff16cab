#include "clkit/stream/box.hpp"

#include "runtime/fail.hpp"
#include "stream/slabs.hpp"

namespace clkit::stream {
namespace {

/// A route that has transformed all but the last axis it will take, which is `last`'s.
struct Start {
  Route route;
  Passes passes;
  FftOptions last;
};

template <class T>
std::vector<Start> start_in_slabs(const BoxJob& job, FftNorm norm, const Stored<T>& field,
                                  const Stored<std::complex<T>>& spectrum) {
  std::vector<Start> starts;
  for (const Passes& passes : divisions(job.box.shape, {.norm = norm, .engine = job.engine}, true)) {
    if (passes.size() == 1) continue;
    Start start{{}, {passes.begin(), passes.end() - 1}, passes.back()};
    start.route.scratch_bytes = element_count(spectrum.extents.shape) * Index{sizeof(std::complex<T>)};
    add_transform(start.route, start.passes, FftDirection::forward, field, spectrum, spectrum);
    starts.push_back(std::move(start));
  }
  return starts;
}

template <class T>
Stage filter_in_one_piece(const BoxJob& job, Window window, const std::vector<double>& radii,
                          const Stored<T>& from, const std::vector<Stored<T>>& to) {
  const auto run = [=](Queue& queue, const Shape& shape) {
    const Array<T> field{queue.context(), shape};
    if (radii.size() == 1) {
      BoxFilter<T> filter{queue, job.box, window, radii[0], job.engine};
      const Array<T> filtered{queue.context(), shape};
      return for_each_block(queue, shape, shape, [&](const Shape& corner) {
        from.upload(queue, corner, field);
        filter(queue, field, filtered);
        to[0].download(queue, corner, filtered);
      });
    }
    BoxFilterBank<T> bank{queue, job.box, window, job.engine};
    for_each_block(queue, shape, shape, [&](const Shape& corner) {
      from.upload(queue, corner, field);
      bank.load(queue, field);
      for (std::size_t i = 0; i < radii.size(); ++i) {
        bank(queue, radii[i], field);
        to[i].download(queue, corner, field);
      }
    });
  };
  return {job.box.shape, job.box.shape, run};
}

/// Takes the last axis there and back, with the window between.
template <class T>
Stage window_stage(const PeriodicBox& box, const FftOptions& pass, Window window, double radius,
                   const Stored<std::complex<T>>& from, const Stored<std::complex<T>>& to) {
  return spanning(from.extents.shape, pass, [=](Queue& queue, const Shape& block) {
    Fft<T> forward{queue, block, FftDirection::forward, pass};
    SpectrumWindow<T> multiply{queue, box, window};
    Fft<T> inverse{queue, block, FftDirection::inverse, pass};
    const Array<std::complex<T>> modes{queue.context(), block};
    for_each_block(queue, from.extents.shape, block, [&](const Shape& corner) {
      from.upload(queue, corner, modes);
      forward(queue, modes, modes);
      multiply(queue, radius, from.inside(corner, modes), from.inside(corner, modes), corner);
      inverse(queue, modes, modes);
      to.download(queue, corner, modes);
    });
  });
}

template <class T>
Stage binning_stage(const PeriodicBox& box, const FftOptions& pass, const std::vector<double>& edges,
                    const Stored<std::complex<T>>& from, std::vector<PowerBin>& bins) {
  return spanning(from.extents.shape, pass, [=, &edges, &bins](Queue& queue, const Shape& block) {
    Fft<T> forward{queue, block, FftDirection::forward, pass};
    PowerBinning<T> binning{queue, box, edges, block};
    const Array<std::complex<T>> modes{queue.context(), block};
    for_each_block(queue, from.extents.shape, block, [&](const Shape& corner) {
      from.upload(queue, corner, modes);
      forward(queue, modes, modes);
      binning.add(queue, from.inside(corner, modes), corner);
    });
    if (!queue.context().is_dry_run()) bins = binning.take(queue);
  });
}

}  // namespace

template <class T>
Usage filter(Queue& queue, const BoxJob& job, Window window, const std::vector<double>& radii,
             const Source<T>& input, const Sink<T>& output) {
  job.box.validate();
  if (radii.empty()) fail("filter: there is no radius");
  const Stored<T> field{{job.box.shape}, input};
  std::vector<Stored<T>> results;
  for (const double radius : radii) {
    require_radius(radius);
    const Index start = std::ssize(results) * element_count(job.box.shape);
    results.push_back(
        {{job.box.shape}, {}, [start, &output](Index first, auto values) { output(start + first, values); }});
  }

  // With several radii the spectrum is kept, and windowed into a second array.
  const Index copies = radii.size() > 1 ? 2 : 1;
  Scratch scratch;
  const auto spectrum = scratch.array<std::complex<T>>(half_spectrum_shape(job.box.shape));
  const auto windowed = scratch.array<std::complex<T>>(spectrum.extents.shape, copies - 1);
  std::vector<Route> routes{{{filter_in_one_piece(job, window, radii, field, results)}}};
  for (auto& [route, passes, last] : start_in_slabs(job, FftNorm::backward, field, spectrum)) {
    route.scratch_bytes *= copies;
    for (std::size_t i = 0; i < radii.size(); ++i) {
      route.stages.push_back(window_stage(job.box, last, window, radii[i], spectrum, windowed));
      add_transform(route, passes, FftDirection::inverse, windowed, windowed, results[i]);
    }
    routes.push_back(std::move(route));
  }
  return run_within(job.budget, queue, "filter", routes, scratch);
}

template <class T>
Usage power_spectrum(Queue& queue, const BoxJob& job, const std::vector<double>& edges,
                     const Source<T>& input, std::vector<PowerBin>& bins) {
  job.box.validate();
  const Stored<T> from{{job.box.shape}, input};
  const auto in_one_piece = [&](Queue& on, const Shape& shape) {
    PowerSpectrum<T> measure{on, job.box, edges, job.engine};
    const Array<T> field{on.context(), shape};
    for_each_block(on, shape, shape, [&](const Shape& corner) {
      from.upload(on, corner, field);
      bins = measure(on, field);
    });
  };

  Scratch scratch;
  const auto spectrum = scratch.array<std::complex<T>>(half_spectrum_shape(job.box.shape));
  std::vector<Route> routes{{{Stage{job.box.shape, job.box.shape, in_one_piece}}}};
  for (Start& start : start_in_slabs(job, FftNorm::forward, from, spectrum)) {
    start.route.stages.push_back(binning_stage(job.box, start.last, edges, spectrum, bins));
    routes.push_back(std::move(start.route));
  }
  return run_within(job.budget, queue, "power spectrum", routes, scratch);
}

#define CLKIT_INSTANTIATE(T)                                                                         \
  template Usage filter(Queue&, const BoxJob&, Window, const std::vector<double>&, const Source<T>&, \
                        const Sink<T>&);                                                             \
  template Usage power_spectrum(Queue&, const BoxJob&, const std::vector<double>&, const Source<T>&, \
                                std::vector<PowerBin>&)

CLKIT_INSTANTIATE(float);
CLKIT_INSTANTIATE(double);

}  // namespace clkit::stream
