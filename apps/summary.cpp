#include "summary.hpp"

#include <fmt/format.h>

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

/// Empty if the device can hold all of it, with some room for the blocks on their way there.
std::string shortfall(Job& job, const stream::Port& input, io::Reader* mask) {
  const Index bytes =
      element_count(input.shape) * job.real_type().bytes + (mask ? element_count(mask->info().shape) : 0);
  const Index room = std::clamp<Index>(bytes / 8, 32 << 10, 64 << 20);
  return stream::Limits{job.budget(), job.queue().device()}.shortfall({bytes + room});
}

bool needs_ranks(const SigmaClipOptions& options) {
  return options.combine == Average::median ||
         (options.iterations > 0 && (options.center == Average::median || options.spread == Spread::mad));
}

}  // namespace

Summary summarize(Job& job, const stream::Port& input, io::Reader* mask, const SigmaClipOptions& options) {
  if (const std::string lack = input.on_device.buffer ? "" : shortfall(job, input, mask); !lack.empty()) {
    if (!needs_ranks(options)) return summarize_in_passes(job, input, mask, options);
    throw stream::OverBudget(fmt::format("the median of {} values {}", element_count(input.shape), lack));
  }
  return job.in_precision([&]<class T>(T) {
    Queue& queue = job.queue();
    SigmaClip<T> clip{queue, input.shape, options};
    const SigmaClipOutput<T> result = allocate_summary<T>(queue.context());
    clip.over_blocks(queue, load_blocks<T>(job, input, mask), result);
    return download_summary(queue, result);
  });
}

}  // namespace clkit::cli
