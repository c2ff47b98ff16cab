#pragma once

#include "clkit/fft/fft.hpp"
#include "stream/route.hpp"

namespace clkit::stream {

/// The axes that each pass of a transform takes, in forward order. A halved axis is the first's last.
using Passes = std::vector<FftOptions>;

/// The ways to divide a transform, from one pass for all axes to a pass for each.
std::vector<Passes> divisions(const Shape& shape, const FftOptions& options, bool is_real);

/// A stage whose blocks span the axes of `pass`.
Stage spanning(const Shape& shape, const FftOptions& pass, std::function<void(Queue&, const Shape&)> run);

template <class T>
constexpr bool is_real_type = std::is_floating_point_v<T>;

template <class In, class Out>
Stage transform_stage(const FftOptions& pass, FftDirection direction, const Stored<In>& from,
                      const Stored<Out>& to) {
  const Shape shape = is_real_type<Out> ? to.extents.shape : from.extents.shape;
  return spanning(shape, pass, [=](Queue& queue, const Shape& block) {
    const auto transform_blocks = [&](BasicFft<In, Out>& fft, const View<In>& input,
                                      const View<Out>& output) {
      for_each_block(queue, shape, block, [&](const Shape& corner) {
        from.upload(queue, corner, input);
        fft(queue, input, output);
        to.download(queue, corner, output);
      });
    };
    if constexpr (std::is_same_v<In, Out>) {
      BasicFft<In, Out> fft{queue, block, direction, pass};
      const Array<In> in_place{queue.context(), block};
      transform_blocks(fft, in_place, in_place);
    } else {
      BasicFft<In, Out> fft{queue, block, pass};
      transform_blocks(fft, Array<In>{queue.context(), fft.input_shape()},
                       Array<Out>{queue.context(), fft.output_shape()});
    }
  });
}

/// Appends the stages that take `from` to `to`, in place in `between` if there are several.
template <class In, class Complex, class Out>
void add_transform(Route& route, Passes passes, FftDirection direction, const Stored<In>& from,
                   const Stored<Complex>& between, const Stored<Out>& to) {
  if (passes.size() == 1) return route.stages.push_back(transform_stage(passes[0], direction, from, to));
  if (is_real_type<Out>) std::reverse(passes.begin(), passes.end());
  route.stages.push_back(transform_stage(passes.front(), direction, from, between));
  for (std::size_t pass = 1; pass + 1 < passes.size(); ++pass) {
    route.stages.push_back(transform_stage(passes[pass], direction, between, between));
  }
  route.stages.push_back(transform_stage(passes.back(), direction, between, to));
}

}  // namespace clkit::stream
