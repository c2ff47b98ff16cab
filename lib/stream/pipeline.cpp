#include "clkit/stream/pipeline.hpp"

#include <thread>

#include "stream/pipeline_plan.hpp"
#include "stream/pipeline_threads.hpp"
#include "stream/scratch.hpp"

namespace clkit::stream {
namespace {

constexpr Index ring_slots = 4;
constexpr Index most_readers = 8;

// In elements. Reads are efficient from the first length on, and bearable from the second.
constexpr Index long_run = 32 << 10;
constexpr Index short_run = 1 << 10;
constexpr Index largest_block_for_long_runs = 32 << 20;

/// In elements. A CPU's blocks stay in its cache from reading to writing; a GPU's are cheap to pin.
Index preferred_size(const Device& device) {
  return Index{device.kind == DeviceKind::cpu ? std::clamp(device.compute_units / 2, 1, 8) : 4} << 20;
}

/// Programs and threads take some memory too.
Need with_headroom(Need need) {
  need.host_bytes += std::min<Index>(need.bytes() / 8, 8 << 20);
  return need;
}

Port in_scratch(const std::shared_ptr<Scratch>& scratch, const Shape& shape, const io::StoredType& type) {
  return {
      .shape = shape,
      .type = type,
      .read = [scratch](Index position, std::span<std::byte> to) { scratch->read(position, to); },
      .write = [scratch](Index position, std::span<const std::byte> from) { scratch->write(position, from); },
      .access = io::Access::concurrent};
}

struct Division {
  Blocks blocks;
  Index slots;
  Need need = {};
  std::vector<Index> staging_bytes = {};  // of one slot
};

/// One run of a pipeline.
class Flow {
 public:
  Flow(Queue& queue, const Port& input, std::span<const Operation> operations, const Port& output,
       const PipelineOptions& options)
      : queue_(queue),
        input_(input),
        operations_(operations.begin(), operations.end()),
        output_(output),
        options_(options),
        limits_(options.budget, queue.device()) {
    inputs_.push_back(&input_);
    for (Operation& operation : operations_) {
      for (Port& port : operation.more_inputs) inputs_.push_back(&port);
    }
  }
  Flow(const Flow&) = delete;
  Flow& operator=(const Flow&) = delete;
  ~Flow() = default;

  /// Gives up, in turn: long reads, a deep ring, overlap, whole planes, and headroom.
  [[nodiscard]] Division divide(Index held_bytes) const {
    Division division{{input_.shape, operations_}, ring_slots};
    Blocks& blocks = division.blocks;
    while (blocks.size() > largest_block_for_long_runs && blocks.halve(short_run)) continue;
    while (blocks.size() > preferred_size(queue_.device()) * 5 / 4 && blocks.halve(long_run)) continue;
    // Every device halves in the same order, and only stops at another point.
    while (blocks.count() < options_.least_blocks && (blocks.halve(short_run) || blocks.halve_at_any_cost()))
      continue;
    for (;;) {
      weigh(division, held_bytes);
      if (limits_.allow(with_headroom(division.need))) return division;
      if (blocks.halve(short_run)) continue;
      if (division.slots > 1) {
        --division.slots;
      } else if (!blocks.halve_at_any_cost()) {
        if (limits_.allow(division.need)) return division;
        throw OverBudget("the smallest block " + limits_.shortfall(division.need));
      }
    }
  }

  /// Unpacks, in order, the inputs that these blocks would skip about in. Returns the bytes that takes on
  /// disk.
  Index unpack(Division& division) {
    const Blocks& blocks = division.blocks;
    const bool is_in_order = blocks.run_length() == element_count(blocks.window(0, 0).extent);
    Index file_bytes = 0;
    for (Port* port : inputs_) {
      if (port->access != io::Access::in_order || blocks.count() == 1) continue;
      if (is_in_order && port->shape == input_.shape) continue;
      const auto scratch = std::make_shared<Scratch>();
      Need need = division.need;
      need.host_bytes += port->bytes();
      if (port->bytes() <= (Index{256} << 20) && limits_.allow(need)) {
        scratch->open_in_memory(port->bytes());
        division.need = need;
      } else {
        scratch->open_file(options_.budget.scratch_folder, port->bytes());
        file_bytes += port->bytes();
      }
      const Port copy = in_scratch(scratch, port->shape, port->type);
      copy_on_host(*port, copy);
      port->read = copy.read;
      port->access = copy.access;
    }
    return file_bytes;
  }

  [[nodiscard]] BlockPlan plan(Queue& queue, const Blocks& blocks) const {
    return {queue, input_, operations_, output_, blocks, options_.is_double};
  }

  /// Returns the number of blocks done.
  Index run(BlockPlan& plan, Index blocks, std::vector<Slot>& slots) const {
    const bool is_concurrent =
        std::ranges::all_of(inputs_, [](const Port* port) { return port->access >= io::Access::concurrent; });
    const Index cores = std::thread::hardware_concurrency();
    std::vector<Index> block_in_slot(slots.size());
    const auto slot = [&](Index turn) -> Slot& { return slots[turn % std::ssize(slots)]; };
    const auto block = [&](Index turn) -> Index& { return block_in_slot[turn % std::ssize(slots)]; };
    Index done = 0;
    run_overlapped({.blocks = blocks,
                    .slots = std::ssize(slots),
                    .pieces = plan.piece_count(),
                    .readers = is_concurrent ? std::clamp<Index>(cores, 1, most_readers) : 1,
                    .begin =
                        [&](Index turn) {
                          block(turn) = options_.take_block ? options_.take_block(blocks) : turn;
                          return block(turn) < blocks;
                        },
                    .read = [&](Index turn, Index piece) { plan.read(block(turn), piece, slot(turn)); },
                    .enqueue =
                        [&](Index turn) {
                          report(static_cast<double>(block(turn)) / static_cast<double>(blocks), input_);
                          plan.enqueue(queue_, block(turn), slot(turn));
                          ++done;
                        },
                    .write = [&](Index turn) { plan.write(block(turn), slot(turn)); }});
    queue_.finish();
    report(1, input_);
    return done;
  }

 private:
  void weigh(Division& division, Index held_bytes) const {
    const BlockNeed found{queue_, [&](Queue& dry) { return plan(dry, division.blocks); },
                          std::min(division.slots, division.blocks.count()), held_bytes};
    division.need = found.need;
    division.staging_bytes = found.staging_bytes;
  }

  void copy_on_host(const Port& from, const Port& to) const {
    std::vector<std::byte> piece(std::min<Index>(from.bytes(), 256 << 10));
    for (Index position = 0; position < from.bytes(); position += std::ssize(piece)) {
      report(static_cast<double>(position) / static_cast<double>(from.bytes()), from);
      const std::span part(piece.data(), std::min(std::ssize(piece), from.bytes() - position));
      from.read(position, part);
      to.write(position, part);
    }
  }

  void report(double share, const Port& port) const {
    if (options_.on_progress)
      options_.on_progress(share, static_cast<Index>(share * static_cast<double>(port.bytes())));
  }

  Queue& queue_;
  Port input_;
  std::vector<Operation> operations_;
  const Port& output_;
  const PipelineOptions& options_;
  Limits limits_;
  std::vector<Port*> inputs_;
};

}  // namespace

Port Port::part(Index first, Shape part_shape) const {
  Port port = *this;
  port.shape = std::move(part_shape);
  const Index start = first * type.bytes;
  if (read)
    port.read = [start, all = read](Index position, std::span<std::byte> to) { all(start + position, to); };
  if (write)
    port.write = [start, all = write](Index position, std::span<const std::byte> from) {
      all(start + position, from);
    };
  if (on_device.buffer) {
    port.on_device = on_device.with(on_device.layout.reshaped({element_count(shape)})
                                        .sliced(0, first, element_count(port.shape))
                                        .reshaped(port.shape));
  }
  return port;
}

struct Pipeline::Ring {
  CopyQueues copies;
  std::vector<Index> staging_bytes = {};
  std::vector<Slot> slots = {};
};

Pipeline::Pipeline(Queue& queue) : queue_(queue), ring_(new Ring{CopyQueues{queue}}) {}
Pipeline::~Pipeline() = default;

void Pipeline::release() {
  ring_->slots.clear();
  ring_->staging_bytes.clear();
}

Index Pipeline::held_bytes() const {
  Index held = queue_.context().memory_use().bytes;
  for (const Index bytes : ring_->staging_bytes) held -= std::ssize(ring_->slots) * bytes;
  return held;
}

Index Pipeline::count_blocks(const Port& input, std::span<const Operation> operations, const Port& output,
                             const PipelineOptions& options) const {
  return Flow{queue_, input, operations, output, options}.divide(held_bytes()).blocks.count();
}

Usage Pipeline::run(const Port& input, std::span<const Operation> operations, const Port& output,
                    const PipelineOptions& options) try {
  Flow flow{queue_, input, operations, output, options};
  Division division = flow.divide(held_bytes());
  const Index blocks = division.blocks.count();
  const Index slots = std::min(division.slots, blocks);

  if (division.staging_bytes != ring_->staging_bytes || slots != std::ssize(ring_->slots)) {
    release();
    ring_->staging_bytes = division.staging_bytes;
    ring_->slots = std::vector<Slot>(slots);
    for (Slot& slot : ring_->slots) {
      for (const Index bytes : division.staging_bytes) slot.emplace_back(queue_, ring_->copies, bytes);
    }
  }
  const Index file_bytes = flow.unpack(division);
  BlockPlan plan = flow.plan(queue_, division.blocks);
  const Index done = flow.run(plan, blocks, ring_->slots);
  return {.passes = 1, .blocks = done, .peak_bytes = division.need.bytes(), .scratch_file_bytes = file_bytes};
} catch (...) {
  release();  // some blocks may be left with the device
  throw;
}

Port make_store(Queue& queue, const Shape& shape, const io::StoredType& type, const Budget& budget) {
  const Index bytes = element_count(shape) * type.bytes;
  if (!Limits{budget, queue.device()}.allow({4 * bytes, bytes})) {
    const auto scratch = std::make_shared<Scratch>();
    scratch->open_file(budget.scratch_folder, bytes);
    return in_scratch(scratch, shape, type);
  }
  const RawView array = RawView::allocate(queue.context(), shape, type.bytes);
  const View<std::byte> all{{array.buffer, Layout::row_major({bytes}), 1}};
  return {.shape = shape,
          .type = type,
          .read =
              [&queue, all](Index position, std::span<std::byte> to) {
                queue.download(all.sliced(0, position, std::ssize(to)), to);
              },
          .write =
              [&queue, all](Index position, std::span<const std::byte> from) {
                queue.upload(from, all.sliced(0, position, std::ssize(from)));
              },
          .access = io::Access::concurrent,
          .on_device = array};
}

}  // namespace clkit::stream
