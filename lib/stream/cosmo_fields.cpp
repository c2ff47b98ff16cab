#include "clkit/ops/arithmetic.hpp"
#include "clkit/stream/cosmo.hpp"
#include "cosmo/ball.hpp"
#include "cosmo/field_steps.hpp"
#include "stream/workspace.hpp"

namespace clkit::stream {
namespace {

using namespace cosmo;

/// Turns a spectrum into a field on the grid of `output`.
void synthesize(Workspace& work, const Port& spectrum, ModeFactors& factors, int derivative,
                const Port& output) {
  const Index side = spectrum.shape[0];
  const Index coarse_side = output.shape[0];
  const auto multiply = [&](Queue& queue, const Block& block) {
    factors.multiply(queue, block.inputs[0], block.outputs[0], block.corner, derivative);
  };
  const auto pick = [&](Queue& queue, const Block& block) {
    factors.pick(queue, block.inputs[0], block.outputs[0]);
  };
  const Operation multiplying{{coarse_side, side, side / 2 + 1}, {{}, {1}, {2}}, running(multiply)};
  Operations picking;
  if (coarse_side < side) picking.push_back({output.shape, same_axes(3, 2), running(pick)});
  work.transform_back(spectrum, {on_parts(multiplying, true, true)}, {coarse_side, side, side}, picking,
                      output);
}

Usage colour_noise(Queue& queue, double length, const LinearSpectrum& spectrum, const Port& source,
                   const Operations& making_noise, const Port& density, const PipelineOptions& options) {
  const Index side = side_of(density.shape);
  ModeFactors factors{queue, options.is_double, side, colouring(spectrum, length, side)};
  Workspace work{queue, options, 2};
  synthesize(work, work.transform(source, making_noise, density.shape), factors, ModeFactors::no_derivative,
             density);
  return work.usage();
}

template <class T>
Operation scaling(const Shape& shape, double factor) {
  const auto plan = [=](Queue& queue, const Shape&) -> BlockFunction {
    return [factor, scale = std::make_shared<Scale<T>>(queue)](Queue& on, const Block& block) {
      (*scale)(on, block.output<T>(), static_cast<T>(factor));
    };
  };
  return {shape, same_axes(3), plan, true};
}

void displace(Workspace& work, double length, double factor, const Port& density, const Port& vectors) {
  const Index side = side_of(density.shape);
  if (vectors.shape.size() != 4 || vectors.shape[0] != 3)
    fail("shape {} is not that of three components", to_string(vectors.shape));
  const Shape shape(vectors.shape.begin() + 1, vectors.shape.end());
  ModeFactors factors{work.queue(), work.is_double(), side, potential(factor, length, side, side_of(shape))};
  const Port spectrum = work.transform(density, {}, density.shape);
  for (int axis = 0; axis < 3; ++axis)
    synthesize(work, spectrum, factors, axis, vectors.part(axis * element_count(shape), shape));
}

/// Of the first `count` elements of a store.
template <class T>
double largest_magnitude(const Port& store, Index count) {
  std::vector<T> values(std::min<Index>(count, 1 << 14));
  T largest = 0;
  for (Index first = 0; first < count; first += std::ssize(values)) {
    values.resize(std::min(std::ssize(values), count - first));
    store.read(first * Index{sizeof(T)}, std::as_writable_bytes(std::span(values)));
    for (const T value : values) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

/// Part of a store: where it is if that is the device, else copied to `buffer`.
RawView fetch(Queue& queue, const Port& part, const RawView& buffer) {
  if (part.on_device.buffer) return part.on_device;
  queue.upload_blocks(View<std::byte>{{buffer.buffer, Layout::row_major({part.bytes()}), 1}}, part.read);
  return buffer.with(Layout::row_major(part.shape));
}

/// Adds the particles of `sources` coarse planes to the slab.
void add_particles(Workspace& work, const Port& initial, const Port& shifts, Index side, Index first_source,
                   Index sources, MassSlab& slab) {
  if (sources <= 0) return;
  const Index fine_side = initial.shape[0];
  const Index grid = shifts.shape[1];
  const Index shifts_a_plane = grid * grid * grid / side;
  const auto plan = [&](Queue& queue, const Shape& shape) -> BlockFunction {
    const Index size = shifts.on_device.buffer ? 1 : shape[0] * shifts_a_plane;
    std::array<RawView, 3> buffers;
    for (RawView& buffer : buffers) buffer = RawView::allocate(queue.context(), {size}, shifts.type.bytes);
    return [&, buffers](Queue& on, const Block& block) {
      const Index first = first_source + block.fresh.corner[0];
      const Index count = block.fresh.extent[0];
      std::array<RawView, 3> along;
      for (int axis = 0; axis < 3; ++axis) {
        const Port part =
            shifts.part((axis * side + first) * shifts_a_plane, {count * grid / side, grid, grid});
        along[axis] = fetch(on, part, buffers[axis]);
      }
      const auto cells = block.fresh_part(block.input<std::byte>());
      slab.add(on, cells.reshaped({count * fine_side / side, fine_side, fine_side}).raw(), along, first);
    };
  };
  // A row for each coarse plane, so that blocks hold whole coarse cells.
  const Shape shape{sources, element_count(initial.shape) / side};
  work.run(initial.part(first_source * shape[1], shape), {{shape, same_axes(2, 1), plan, true}}, {});
}

}  // namespace

Usage initial_conditions(Queue& queue, double length, const LinearSpectrum& spectrum, std::uint64_t seed,
                         const Port& density, const PipelineOptions& options) {
  const Index side = side_of(density.shape);
  Noise noise{queue, options.is_double, seed};
  const auto draw = [&](Queue& on, const Block& block) { noise(on, block.outputs[0], block.corner); };
  // The input only tells a block which rows it has.
  return colour_noise(queue, length, spectrum, zeros({side, side, 1}),
                      {{density.shape, same_axes(3, 1), running(draw)}}, density, options);
}

Usage initial_conditions(Queue& queue, double length, const LinearSpectrum& spectrum, const Port& noise,
                         const Port& density, const PipelineOptions& options) {
  if (noise.shape != density.shape)
    fail("noise of shape {} cannot make a field of shape {}", to_string(noise.shape),
         to_string(density.shape));
  return colour_noise(queue, length, spectrum, noise, {}, density, options);
}

Usage subsample(Queue& queue, double factor, const Port& fine, const Port& coarse,
                const PipelineOptions& options) {
  const Index side = side_of(fine.shape);
  const bool is_same_grid = coarse.shape == fine.shape;
  Workspace work{queue, options, is_same_grid ? 1 : 2};
  if (is_same_grid) {
    work.run(fine, {(options.is_double ? scaling<double> : scaling<float>)(fine.shape, factor)}, coarse);
  } else {
    ModeFactors factors{queue, options.is_double, side, smoothing(factor, side, side_of(coarse.shape))};
    synthesize(work, work.transform(fine, {}, fine.shape), factors, ModeFactors::no_derivative, coarse);
  }
  return work.usage();
}

Usage displacement(Queue& queue, double length, double factor, const Port& density, const Port& vectors,
                   const PipelineOptions& options) {
  Workspace work{queue, options, 4};
  displace(work, length, factor, density, vectors);
  return work.usage();
}

Usage evolve(Queue& queue, double length, const Zeldovich& motion, const Port& initial, const Port& density,
             const PipelineOptions& options) {
  const Index fine_side = side_of(initial.shape);
  const Index side = side_of(density.shape);
  coarsening(fine_side, side);
  if (!(motion.initial_growth >= 0 && motion.growth >= motion.initial_growth && std::isfinite(motion.growth)))
    fail("particles cannot move from a growth factor of {} to {}", motion.initial_growth, motion.growth);
  Workspace work{queue, options, 6};
  const Index grid = motion.deposit == Deposit::cloud ? fine_side : side;
  const Port shifts = work.store({3, grid, grid, grid});
  displace(work, length, 1, initial, shifts);

  // The coarse grid is filled slab by slab, each from the planes of particles that can reach it.
  const Index room = std::min(work.spare_bytes() / 3, queue.device().max_buffer_bytes);
  const Index most_planes =
      std::clamp<Index>(room / MassSlab::bytes_a_plane(side, options.is_double), 1, side);
  MassSlab slab{queue, options.is_double, length, side, most_planes, motion};
  const auto largest = options.is_double ? largest_magnitude<double> : largest_magnitude<float>;
  const Index reach = most_planes < side ? slab.reach(largest(shifts, grid * grid * grid)) : 0;
  for (Index first = 0; first < side; first += most_planes) {
    const Index planes = std::min(most_planes, side - first);
    const Index sources = std::min(planes + 2 * reach, side);
    const Index start = sources < side ? (first - reach + side) % side : 0;
    slab.select(first, planes);
    add_particles(work, initial, shifts, side, start, std::min(sources, side - start), slab);
    add_particles(work, initial, shifts, side, 0, start + sources - side, slab);
    const RawView contrast = slab.take(queue);
    work.run({.shape = contrast.layout.shape, .type = shifts.type, .on_device = contrast}, {},
             density.part(first * side * side, contrast.layout.shape));
  }
  return work.usage();
}

}  // namespace clkit::stream
