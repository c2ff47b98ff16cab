#include "summary.hpp"

#include "clkit/stream/files.hpp"

namespace clkit::cli {
namespace {

/// The elements from `first` on, on the device.
template <class T>
View<T> load(Job& job, const stream::Port& whole, Index first, const Shape& shape) {
  const stream::Port part = whole.part(first, shape);
  if (part.on_device.buffer) return View<T>{part.on_device};
  const Array<T> array{job.queue().context(), shape};
  job.stream(part, {}, {.shape = shape, .type = io::stored_type_of<T>(), .on_device = array.raw()});
  return array;
}

// Each block fits one buffer. The array is taken as rows of the mask's size, so one mask serves all rows.
template <class T>
std::vector<SigmaClipInput<T>> load_blocks(Job& job, const stream::Port& input, io::Reader* mask) {
  const Index size = element_count(input.shape);
  const Index most = job.queue().device().max_buffer_bytes / Index{sizeof(T)};
  const Index row_length = mask ? element_count(mask->info().shape) : size;
  const Index rows_a_block = std::max<Index>(1, most / row_length);
  std::vector<SigmaClipInput<T>> blocks;
  for (Index column = 0; column < row_length; column += most) {
    const Index columns = std::min(most, row_length - column);
    const View<std::uint8_t> flags =
        mask ? load<std::uint8_t>(job, stream::mask_from(*mask), column, {columns}) : View<std::uint8_t>{};
    for (Index row = 0; row < size / row_length; row += rows_a_block) {
      const Shape shape{std::min(rows_a_block, size / row_length - row), columns};
      blocks.push_back({load<T>(job, input, row * row_length + column, shape)});
      if (flags) blocks.back().mask = flags.broadcast(shape);
    }
  }
  return blocks;
}

}  // namespace

Summary summarize(Job& job, const stream::Port& input, io::Reader* mask, const SigmaClipOptions& options) {
  return job.in_precision([&]<class T>(T) {
    Queue& queue = job.queue();
    SigmaClip<T> clip{queue, input.shape, options};
    const SigmaClipOutput<T> result{Array<T>{queue.context(), {}}, Array<T>{queue.context(), {}},
                                    Array<std::int64_t>{queue.context(), {}}};
    clip.over_blocks(queue, load_blocks<T>(job, input, mask), result);
    return Summary{queue.download(result.combined)[0], queue.download(result.std)[0],
                   queue.download(result.count)[0]};
  });
}

}  // namespace clkit::cli
