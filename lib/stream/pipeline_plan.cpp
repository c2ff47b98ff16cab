#include "stream/pipeline_plan.hpp"

#include "runtime/fail.hpp"
#include "stream/runs.hpp"

namespace clkit::stream {
namespace {

// Large enough for a system call, small enough to share a block among threads.
constexpr Index piece_bytes = 1 << 20;

Shape last_axes(const Shape& shape, std::size_t rank) {
  return {shape.end() - static_cast<Index>(std::min(rank, shape.size())), shape.end()};
}

void require_port_shape(const Port& port, const Shape& shape) {
  if (port.shape != shape)
    fail("pipeline: an array has shape {}, but {} is needed", to_string(port.shape), to_string(shape));
}

}  // namespace

BlockPlan::BlockPlan(Queue& queue, const Port& input, std::span<const Operation> operations,
                     const Port& output, const Blocks& blocks, bool is_double)
    : blocks_(blocks), converter_(is_double) {
  const Index real_bytes = is_double ? sizeof(double) : sizeof(float);
  const auto add_input = [&](const Port& port, std::size_t level) {
    const bool is_usable = port.on_device.buffer ? converter_.is_native(port.type)
                                                 : converts_on_device(port.type, queue.device());
    if (!port.keeps_type && !is_usable) fail("pipeline: an input's type cannot be converted on the device");
    const Shape shape = last_axes(blocks.window(level, 0).extent, port.shape.size());
    return inputs_
        .emplace_back(Link{&port, level, add_value(shape, port.keeps_type ? port.type.bytes : real_bytes)})
        .value;
  };
  const auto add_output = [&](const Port& port, std::size_t level, std::size_t value) {
    if (!port.write && !port.on_device.buffer) return;
    require_port_shape(port, level == 0 ? input.shape : operations[level - 1].output_shape);
    if (port.type.bytes != values_[value].view.element_bytes ||
        (port.type.big_endian && port.type.bytes < 4)) {
      fail("pipeline: an output cannot have elements of {} bytes", port.type.bytes);
    }
    outputs_.push_back({&port, level, value});
  };

  std::size_t value = add_input(input, 0);
  for (std::size_t level = 0; level < operations.size(); ++level) {
    const Operation& operation = operations[level];
    Step step{operation.plan(queue, blocks.window(level, 0).extent), {value}, {}};
    for (const Port& port : operation.more_inputs) {
      require_port_shape(
          port, last_axes(level == 0 ? input.shape : operations[level - 1].output_shape, port.shape.size()));
      step.inputs.push_back(add_input(port, level));
    }
    const Shape shape = blocks.window(level + 1, 0).extent;
    if (!operation.in_place) value = add_value(shape, real_bytes);
    step.outputs.push_back(value);
    for (const Port& port : operation.more_outputs) {
      std::optional<std::size_t>& side = step.outputs.emplace_back();
      if (!port.shape.empty()) add_output(port, level + 1, side.emplace(add_value(shape, port.type.bytes)));
    }
    steps_.push_back(std::move(step));
  }
  add_output(output, operations.size(), value);
  place_values(queue.context());
  cut_pieces();
}

std::size_t BlockPlan::add_value(Shape shape, Index element_bytes) {
  values_.push_back({{{}, Layout::row_major(std::move(shape)), element_bytes}});
  return values_.size() - 1;
}

int BlockPlan::add_staging(const Link& link) {
  staging_bytes_.push_back(round_up(values_[link.value].view.layout.size(), Converter::padding) *
                           link.port->type.bytes);
  return static_cast<int>(staging_bytes_.size()) - 1;
}

// A value lies where its port has it, whenever it can, so that nothing is copied on the device.
void BlockPlan::place_values(const Context& context) {
  for (std::vector<Link>* links : {&outputs_, &inputs_}) {
    for (Link& link : *links) {
      if (link.port->on_device.buffer) continue;
      Value& value = values_[link.value];
      const bool fits_in_place = link.port->type.bytes == value.view.element_bytes;
      link.staging = fits_in_place && value.staging != none ? value.staging : add_staging(link);
      if (fits_in_place) value.staging = link.staging;
    }
  }
  const auto is_placed = [](const Value& value) { return value.staging != none || value.view.buffer; };
  const auto allocate = [&](Value& value) {
    const Index size = round_up(value.view.layout.size(), Converter::padding);
    if (!is_placed(value))
      value.view.buffer = RawView::allocate(context, {size}, value.view.element_bytes).buffer;
  };
  for (const Link& link : inputs_) {
    if (link.staging != none) allocate(values_[link.value]);  // decoding needs the padding
  }
  for (const std::vector<Link>* links : {&outputs_, &inputs_}) {
    for (const Link& link : *links) {
      Value& value = values_[link.value];
      if (blocks_.count() > 1 || is_placed(value)) continue;
      value.view = link.port->on_device.with(link.port->on_device.layout.reshaped(value.view.layout.shape));
    }
  }
  std::ranges::for_each(values_, allocate);
}

void BlockPlan::cut_pieces() {
  for (std::size_t link = 0; link < inputs_.size(); ++link) {
    if (inputs_[link].staging == none) continue;
    const Index size = values_[inputs_[link].value].view.layout.size();
    const Index step = piece_bytes / inputs_[link].port->type.bytes;
    for (Index first = 0; first < size; first += step)
      pieces_.push_back({link, first, std::min(step, size - first)});
  }
}

RawView BlockPlan::view_of(std::size_t value, const Slot& slot) const {
  RawView view = values_[value].view;
  if (values_[value].staging != none) view.buffer = slot[values_[value].staging].on_device().buffer;
  return view;
}

Box BlockPlan::window_of(const Link& link, Index block) const {
  const Box window = blocks_.window(link.level, block);
  return {last_axes(window.corner, link.port->shape.size()),
          last_axes(window.extent, link.port->shape.size())};
}

Index BlockPlan::moved_bytes(const std::vector<Link>& links, int staging) const {
  const auto link = std::ranges::find(links, staging, &Link::staging);
  return link == links.end() ? 0 : values_[link->value].view.layout.size() * link->port->type.bytes;
}

/// Calls `visit(first in the window, first in the array, count)`.
void BlockPlan::for_each_core_run(const Link& link, Index block,
                                  const std::function<void(Index, Index, Index)>& visit) const {
  const Box window = window_of(link, block);
  const Box core = blocks_.core(link.level, block);
  Shape inset = core.corner;
  for (std::size_t axis = 0; axis < inset.size(); ++axis) inset[axis] -= window.corner[axis];
  for_each_run(
      {link.port->shape}, core.corner, core.extent, 0, element_count(core.extent), [&](const Run& whole) {
        for_each_run({window.extent}, inset, core.extent, whole.skipped, whole.count,
                     [&](const Run& run) { visit(run.stored_at, whole.stored_at + run.skipped, run.count); });
      });
}

void BlockPlan::read(Index block, Index piece, const Slot& slot) const {
  const Piece& part = pieces_[piece];
  const Link& link = inputs_[part.link];
  const Box window = window_of(link, block);
  const Index size = link.port->type.bytes;
  std::byte* const host = slot[link.staging].on_host() + part.first * size;
  for_each_run({link.port->shape}, window.corner, window.extent, part.first, part.count, [&](const Run& run) {
    link.port->read(run.stored_at * size, std::span(host + run.skipped * size, run.count * size));
  });
}

void BlockPlan::load(Queue& queue, const Link& link, Index block, const Slot& slot) {
  const RawView value = view_of(link.value, slot);
  if (link.staging != none) {
    if (!link.port->keeps_type)
      converter_.decode(queue, link.port->type, slot[link.staging].on_device(), value);
  } else if (value.buffer != link.port->on_device.buffer) {
    const Box window = window_of(link, block);
    for_each_run({link.port->shape}, window.corner, window.extent, 0, value.layout.size(),
                 [&](const Run& run) {
                   copy_elements(queue, link.port->on_device, run.stored_at, value, run.skipped, run.count);
                 });
  }
}

void BlockPlan::store(Queue& queue, const Link& link, Index block, const Slot& slot) {
  const RawView value = view_of(link.value, slot);
  if (link.staging != none) {
    converter_.encode(queue, link.port->type, value);
  } else if (value.buffer != link.port->on_device.buffer) {
    for_each_core_run(link, block, [&](Index from, Index to, Index count) {
      copy_elements(queue, value, from, link.port->on_device, to, count);
    });
  }
}

void BlockPlan::enqueue(Queue& queue, Index block, Slot& slot) {
  for (int staging = 0; staging < std::ssize(slot); ++staging)
    slot[staging].to_device(queue, moved_bytes(inputs_, staging));
  for (const Link& link : inputs_) load(queue, link, block, slot);
  for (std::size_t level = 0; level < steps_.size(); ++level) {
    Block views{blocks_.window(level, block).corner, blocks_.core(level, block), {}, {}};
    for (const std::size_t value : steps_[level].inputs) views.inputs.push_back(view_of(value, slot));
    for (const auto& value : steps_[level].outputs)
      views.outputs.push_back(value ? view_of(*value, slot) : RawView{});
    steps_[level].run(queue, views);
  }
  for (const Link& link : outputs_) store(queue, link, block, slot);
  for (int staging = 0; staging < std::ssize(slot); ++staging)
    slot[staging].to_host(queue, moved_bytes(outputs_, staging));
}

void BlockPlan::write(Index block, const Slot& slot) const {
  for (const StagingBlock& staging : slot) staging.wait();
  for (const Link& link : outputs_) {
    if (link.staging == none) continue;
    const Index size = link.port->type.bytes;
    for_each_core_run(link, block, [&](Index from, Index to, Index count) {
      link.port->write(to * size, std::span(slot[link.staging].on_host() + from * size, count * size));
    });
  }
}

BlockNeed::BlockNeed(const Queue& queue, const std::function<BlockPlan(Queue&)>& make, Index slots,
                     Index held_bytes)
    : need(measure(queue.context(), [&](Queue& dry) { staging_bytes = make(dry).staging_bytes(); })) {
  need.device_bytes += held_bytes;
  for (const Index bytes : staging_bytes) {
    need.device_bytes += slots * bytes;
    need.host_bytes += slots * StagingBlock::pinned_bytes(queue.device(), bytes);
    need.largest_buffer_bytes = std::max(need.largest_buffer_bytes, bytes);
  }
}

}  // namespace clkit::stream
