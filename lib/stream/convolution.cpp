#include "clkit/stream/convolution.hpp"

#include <complex>

#include "stream/route.hpp"

namespace clkit::stream {
namespace {

// Smaller tiles would spend their time on launches and short reads.
constexpr Index least_tile_height = 4;
constexpr Index least_tile_width = 32;

/// `shape` with its last `count` axes taken from `other`.
Shape with_last_axes(Shape shape, const Shape& other, Index count) {
  std::copy_backward(other.end() - count, other.end(), shape.end());
  return shape;
}

/// Each block of `to` is what the plan makes of the block of `from` that lies `offset` from it.
template <class T, class Plan>
void map_blocks(Queue& queue, Plan& plan, const Stored<T>& from, const Shape& input_block,
                const Shape& offset, const Stored<T>& to, const Shape& block) {
  const Array<T> input{queue.context(), input_block};
  const Array<T> output{queue.context(), block};
  for_each_block(queue, to.extents.shape, block, [&](const Shape& corner) {
    Shape input_corner = corner;
    for (std::size_t axis = 0; axis < offset.size(); ++axis) input_corner[axis] += offset[axis];
    from.upload(queue, input_corner, input);
    plan(queue, input, output);
    to.download(queue, corner, output);
  });
}

/// Where the inputs that the first output needs begin, on the kernel's axis `axis`, counted from the end.
Index first_input(const Shape& shape, const Shape& kernel, const ConvolutionOptions& options, Index axis) {
  const Index reach = kernel.end()[axis] - 1;
  if (options.mode == ConvolutionMode::full) return -reach;
  if (options.mode == ConvolutionMode::valid) return std::min<Index>(shape.end()[axis] - 1 - reach, 0);
  const Index origin = options.origin.empty() ? (reach + 1) / 2 : options.origin.end()[axis];
  return options.correlate ? -origin : origin - reach;
}

}  // namespace

template <class T>
Usage convolve(Queue& queue, const Shape& shape, std::span<const T> kernel, const Shape& kernel_shape,
               const ConvolutionOptions& options, const Source<T>& input, const Sink<T>& output,
               const Budget& budget) {
  const Shape result = convolution_shape(shape, kernel_shape, options);
  const auto first_long =
      std::find_if(kernel_shape.begin(), kernel_shape.end() - 1, [](Index k) { return k > 1; });
  const Index rank = kernel_shape.end() - first_long;
  const Stored<T> from{{.shape = shape, .wraps = options.mode == ConvolutionMode::circular}, input};
  const Stored<T> to{{result}, {}, output};

  const Shape one_plane = with_last_axes(Shape(shape.size(), 1), result, rank);
  const Stage planes{result, one_plane, [&](Queue& on, const Shape& block) {
                       const Shape input_block = with_last_axes(block, shape, rank);
                       Convolution<T> plan{on, input_block, kernel, kernel_shape, options};
                       map_blocks(on, plan, from, input_block, {}, to, block);
                     }};

  // In any mode, a tile is the valid part of an input tile that is cut with a margin.
  ConvolutionOptions valid = options;
  valid.mode = ConvolutionMode::valid;
  valid.origin.clear();
  Shape offset(shape.size());
  Shape smallest_tile = one_plane;
  for (Index axis = -rank; axis < 0; ++axis) {
    offset.end()[axis] = first_input(shape, kernel_shape, options, axis);
    const Index least = std::max(kernel_shape.end()[axis], axis == -1 ? least_tile_width : least_tile_height);
    smallest_tile.end()[axis] = std::min(result.end()[axis], least);
  }
  const auto run_tiles = [&](Queue& on, const Shape& block) {
    Shape input_block = block;
    for (Index axis = -rank; axis < 0; ++axis) input_block.end()[axis] += kernel_shape.end()[axis] - 1;
    Convolution<T> plan{on, input_block, kernel, kernel_shape, valid};
    map_blocks(on, plan, from, input_block, offset, to, block);
  };
  const Stage tiles{result, smallest_tile, run_tiles, static_cast<int>(rank)};

  // The kernel, and the two copies that planning makes of it, one in double precision.
  const auto host_bytes = static_cast<Index>(4 * kernel.size_bytes());
  Scratch unused;
  return run_within(budget, queue, "convolve", {{{planes}, 0, host_bytes}, {{tiles}, 0, host_bytes}}, unused);
}

template <class T>
Usage smooth(Queue& queue, const Shape& shape, const Covariance& kernel, const SmoothingOptions& options,
             const Source<T>& input, const Sink<T>& output, const Budget& budget) {
  require_not_empty("beam: the image", shape);
  const Stored<T> image{{shape}, input, output};
  const Shape one_plane =
      with_last_axes(Shape(shape.size(), 1), shape, std::min<Index>(std::ssize(shape), 2));
  const Stage planes{shape, one_plane, [&](Queue& on, const Shape& block) {
                       GaussianSmoothing<T> plan{on, block, kernel, options};
                       map_blocks(on, plan, image, block, {}, image, block);
                     }};
  Scratch unused;
  return run_within(budget, queue, "beam", {Route{{planes}}}, unused);
}

#define CLKIT_INSTANTIATE_CONVOLVE(T)                                                                        \
  template Usage convolve(Queue&, const Shape&, std::span<const T>, const Shape&, const ConvolutionOptions&, \
                          const Source<T>&, const Sink<T>&, const Budget&)
#define CLKIT_INSTANTIATE_SMOOTH(T)                                                                         \
  template Usage smooth(Queue&, const Shape&, const Covariance&, const SmoothingOptions&, const Source<T>&, \
                        const Sink<T>&, const Budget&)

CLKIT_INSTANTIATE_CONVOLVE(float);
CLKIT_INSTANTIATE_CONVOLVE(double);
CLKIT_INSTANTIATE_SMOOTH(float);
CLKIT_INSTANTIATE_SMOOTH(double);

}  // namespace clkit::stream
