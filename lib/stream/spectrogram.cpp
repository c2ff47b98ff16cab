#include "clkit/stream/spectrogram.hpp"

#include <algorithm>

#include "runtime/fail.hpp"
#include "stream/passes.hpp"

namespace clkit::stream {
namespace {

// In elements. Each bin of a stretch is written on its own, so a stretch should have many frames.
constexpr Index usual_stretch = 2 << 20;
constexpr Index largest_stretch = 32 << 20;
constexpr Index frames_worth_writing = 4096;
constexpr Index most_interleaved_signals = 1024;

/// Cuts the signals into stretches of equally many frames; the last overlaps the one before it. To a
/// pipeline, the input is then (outer, stretch, sample, inner) and the output (outer, stretch, inner, bin,
/// frame).
struct Stretches {
  SpectrogramOptions settings;
  Index outer;
  Index samples;
  Index inner;
  Index all_frames;
  Index frames = 1;

  [[nodiscard]] Index count() const { return ceil_div(all_frames, frames); }
  [[nodiscard]] Index span() const { return (frames - 1) * settings.hop() + settings.nfft; }
  [[nodiscard]] Index first_frame(Index stretch) const {
    return std::min(stretch * frames, all_frames - frames);
  }

  [[nodiscard]] Port input_port(const Port& signals) const {
    const Index sample_bytes = inner * signals.type.bytes;
    const auto read = [*this, sample_bytes, read_signals = signals.read](Index position,
                                                                         std::span<std::byte> to) {
      for (const Index length = span() * sample_bytes; !to.empty();) {
        const Index number = position / length;
        const Index start = number / count() * samples + first_frame(number % count()) * settings.hop();
        const Index part = std::min(std::ssize(to), length - position % length);
        read_signals(start * sample_bytes + position % length, to.first(part));
        position += part;
        to = to.subspan(part);
      }
    };
    return {.shape = {outer, count(), span(), inner},
            .type = signals.type,
            .read = read,
            .access = signals.access};
  }

  [[nodiscard]] Shape output_shape() const { return {outer, count(), inner, settings.bins(), frames}; }

  /// Blocks hold whole rows of frames.
  [[nodiscard]] Port output_port(const Port& levels) const {
    const auto write = [*this, bytes = Index{levels.type.bytes}, write_levels = levels.write](
                           Index position, std::span<const std::byte> from) {
      const Index rows = inner * settings.bins();
      for (Index row = position / (frames * bytes); !from.empty();
           ++row, from = from.subspan(frames * bytes)) {
        const Index stretch = row / rows % count();
        const Index repeated = stretch * frames - first_frame(stretch);
        write_levels(((row / rows / count() * rows + row % rows) * all_frames + stretch * frames) * bytes,
                     from.subspan(repeated * bytes, (frames - repeated) * bytes));
      }
    };
    return {.shape = output_shape(), .type = levels.type, .write = write};
  }

  /// With `levels`, results go straight there.
  template <class T>
  [[nodiscard]] BlockFunction plan(Queue& queue, const Shape& shape, const View<T>& levels) const {
    const auto transform =
        std::make_shared<Spectrogram<T>>(queue, Shape{shape[0], shape[3], shape[2]}, settings);
    return [=, *this](Queue& on, const Block& block) {
      for (Index n = 0; n < shape[1]; ++n) {
        const View<T> output = levels ? levels.reshaped({outer, inner, settings.bins(), all_frames})
                                            .sliced(0, block.corner[0], shape[0])
                                            .sliced(1, block.corner[3], shape[3])
                                            .sliced(3, first_frame(block.corner[1] + n), frames)
                                      : block.output<T>().moved(1, 0)[n];
        (*transform)(on, block.input<T>().moved(1, 0)[n].moved(1, 2), output);
      }
    };
  }

  [[nodiscard]] Pass pass(const Port& signals, const Port& levels, bool is_double) const {
    const RawView& target = levels.on_device;
    Operation operation{output_shape(), {{0}, {1}, {}, {}, {}}, [=, *this](Queue& queue, const Shape& shape) {
                          return is_double ? plan(queue, shape, View<double>{target})
                                           : plan(queue, shape, View<float>{target});
                        }};
    // Few interleaved signals cannot be read apart with any speed.
    if (inner > most_interleaved_signals) operation.axes[2].input_axis = 3;
    if (target.buffer) operation.output_shape[3] = operation.output_shape[4] = 1;
    return {input_port(signals), {operation}, target.buffer ? Port{} : output_port(levels)};
  }
};

/// Reads an array on the device through a queue of its own, since a pipeline reads from another thread.
Port through_host(Queue& queue, Port port) {
  if (!port.on_device.buffer) return port;
  queue.finish();
  const View<std::byte> bytes{
      {port.on_device.buffer, {{port.bytes()}, {1}, port.on_device.layout.offset * port.type.bytes}, 1}};
  port.read = [bytes, own = std::make_shared<Queue>(queue.context())](Index position,
                                                                      std::span<std::byte> to) {
    own->download(bytes.sliced(0, position, std::ssize(to)), to);
  };
  port.access = io::Access::any_order;
  return port;
}

}  // namespace

Usage spectrogram(Queue& queue, const SpectrogramOptions& settings, int axis, const Port& input,
                  const Port& output, const PipelineOptions& options) {
  const Layout layout = Layout::row_major(input.shape);
  const Shape shape = settings.output_shape(layout.moved(axis, -1).shape);
  if (is_complex(input)) fail("spectrogram: the input is complex");
  if (output.shape != shape)
    fail("spectrogram: the output has shape {}, but {} is needed", to_string(output.shape), to_string(shape));
  const Index samples = layout.extent(axis);
  const Index inner = layout.stride(axis);
  Stretches stretches{settings, layout.size() / samples / inner, samples, inner, shape.back()};

  // A ring of blocks, on the host and the device, should fit the budget.
  const Index a_frame = std::min(inner, most_interleaved_signals) * (settings.hop() + settings.bins());
  const Index room = Limits{options.budget, queue.device()}.bytes() / (options.is_double ? 8 : 4) / 10;
  const Index most_frames = std::min(std::max(usual_stretch / a_frame, frames_worth_writing),
                                     std::min(largest_stretch, room) / a_frame);
  const Port signals = through_host(queue, input);
  std::vector<Route> routes;
  for (Index frames = std::max<Index>(most_frames, 1); frames > 0; frames /= 2) {
    stretches.frames = ceil_div(shape.back(), ceil_div(shape.back(), frames));
    // See Spectrogram::allocate_output().
    if (frames >= 64) stretches.frames = std::min(round_up(stretches.frames, Index{8}), shape.back());
    routes.emplace_back([&, stretches](const MakeScratch&) {
      return Passes{stretches.pass(signals, output, options.is_double)};
    });
  }
  return run_first_fitting(queue, routes, options);
}

}  // namespace clkit::stream
