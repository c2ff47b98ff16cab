#include "clkit/stream/fft.hpp"

#include "stream/slabs.hpp"

namespace clkit::stream {
namespace {

template <class T, class In, class Out>
Usage transform(Queue& queue, const FftJob& job, FftDirection direction, const Source<In>& input,
                const Sink<Out>& output) {
  constexpr bool is_real = !std::is_same_v<In, Out>;
  const std::vector<Passes> ways = divisions(job.shape, job.options, is_real);
  Extents spectrum{is_real ? half_spectrum_shape(job.shape, job.options) : job.shape,
                   Shape(job.shape.size())};
  if (job.order == SpectrumOrder::centred) {
    const std::vector<int>& axes = ways[0][0].axes;
    for (const int axis : axes)
      spectrum.roll[axis] = is_real && axis == axes.back() ? 0 : job.shape[axis] / 2;
  }
  const bool is_forward = direction == FftDirection::forward;
  const Stored<In> from{is_forward ? Extents{job.shape} : spectrum, input};
  const Stored<Out> to{is_forward ? spectrum : Extents{job.shape}, {}, output};

  Scratch scratch;
  std::vector<Route> routes;
  for (const Passes& passes : ways) {
    Route& route = routes.emplace_back();
    if (passes.size() > 1)
      route.scratch_bytes = element_count(spectrum.shape) * Index{sizeof(std::complex<T>)};
    add_transform(route, passes, direction, from, scratch.array<std::complex<T>>(spectrum.shape), to);
  }
  return run_within(job.budget, queue, "fft", routes, scratch);
}

}  // namespace

template <class T>
Usage fft(Queue& queue, const FftJob& job, FftDirection direction, const Source<std::complex<T>>& input,
          const Sink<std::complex<T>>& output) {
  return transform<T>(queue, job, direction, input, output);
}

template <class T>
Usage real_fft(Queue& queue, const FftJob& job, const Source<T>& input, const Sink<std::complex<T>>& output) {
  return transform<T>(queue, job, FftDirection::forward, input, output);
}

template <class T>
Usage inverse_real_fft(Queue& queue, const FftJob& job, const Source<std::complex<T>>& input,
                       const Sink<T>& output) {
  return transform<T>(queue, job, FftDirection::inverse, input, output);
}

#define CLKIT_INSTANTIATE(T, Complex)                                                                    \
  template Usage fft(Queue&, const FftJob&, FftDirection, const Source<Complex>&, const Sink<Complex>&); \
  template Usage real_fft(Queue&, const FftJob&, const Source<T>&, const Sink<Complex>&);                \
  template Usage inverse_real_fft(Queue&, const FftJob&, const Source<Complex>&, const Sink<T>&)

CLKIT_INSTANTIATE(float, std::complex<float>);
CLKIT_INSTANTIATE(double, std::complex<double>);

}  // namespace clkit::stream
