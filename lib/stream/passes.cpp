#include "stream/passes.hpp"

#include <algorithm>

#include "stream/pipeline_plan.hpp"
#include "stream/scratch.hpp"

namespace clkit::stream {
namespace {

Shape with_parts(Shape shape) {
  shape.push_back(2);
  return shape;
}

Port in_parts(Port port) {
  if (!is_complex(port)) return port;
  port.shape = with_parts(port.shape);
  port.type.kind = io::NumberKind::real;
  port.type.bytes /= 2;
  if (RawView& view = port.on_device; view.buffer) {
    Layout layout = Layout::row_major(port.shape);
    layout.offset = 2 * view.layout.offset;
    view = {view.buffer, layout, port.type.bytes};
  }
  return port;
}

void join_parts(RawView& view) {
  Layout layout = Layout::row_major({view.layout.shape.begin(), view.layout.shape.end() - 1});
  layout.offset = view.layout.offset / 2;
  view = {view.buffer, layout, 2 * view.element_bytes};
}

/// What a pipeline needs for one block at a time, of the smallest size.
Need least_need(Queue& queue, const Pass& pass, bool is_double) {
  Blocks blocks{pass.input.shape, pass.operations};
  while (blocks.halve_at_any_cost()) continue;
  const auto plan = [&](Queue& dry) {
    return BlockPlan{dry, pass.input, pass.operations, pass.output, blocks, is_double};
  };
  return BlockNeed{queue, plan, 1, queue.context().memory_use().bytes}.need;
}

Usage run_passes(Queue& queue, const Passes& passes, const PipelineOptions& options) {
  Usage total;
  Index earlier_bytes = 0;
  PipelineOptions own = options;
  if (options.on_progress) {
    own.on_progress = [&](double share, Index bytes) {
      options.on_progress((static_cast<double>(total.passes) + share) / static_cast<double>(passes.size()),
                          earlier_bytes + bytes);
    };
  }
  Pipeline pipeline{queue};
  for (const Pass& pass : passes) {
    total = followed_by(total, pipeline.run(pass.input, pass.operations, pass.output, own));
    earlier_bytes += pass.input.bytes();
  }
  return total;
}

}  // namespace

Usage followed_by(const Usage& first, const Usage& second) {
  return {first.passes + second.passes, first.blocks + second.blocks,
          std::max(first.peak_bytes, second.peak_bytes),
          std::max(first.scratch_file_bytes, second.scratch_file_bytes)};
}

Operation on_parts(Operation operation, bool from_complex, bool to_complex) {
  if (to_complex) {
    operation.output_shape = with_parts(operation.output_shape);
    operation.axes.emplace_back();
  }
  operation.plan = [=, plan = operation.plan](Queue& queue, Shape shape) -> BlockFunction {
    if (from_complex) shape.pop_back();
    return [=, run = plan(queue, shape)](Queue& on, Block block) {
      if (from_complex) {
        for (Shape* place : {&block.corner, &block.fresh.corner, &block.fresh.extent}) place->pop_back();
        join_parts(block.inputs[0]);
      }
      if (to_complex) join_parts(block.outputs[0]);
      run(on, block);
    };
  };
  return operation;
}

io::StoredType working_type(bool is_complex, bool is_double) {
  io::StoredType type = is_double ? io::stored_type_of<double>() : io::stored_type_of<float>();
  return is_complex ? io::StoredType{io::NumberKind::complex, 2 * type.bytes} : type;
}

void add_passes(Passes& passes, const Port& input, const std::vector<Operations>& stages, const Port& between,
                const Port& output) {
  for (const Operations& stage : stages) {
    passes.push_back(
        {&stage == &stages.front() ? input : between, stage, &stage == &stages.back() ? output : between});
  }
}

Usage run_first_fitting(Queue& queue, const std::vector<Route>& routes, const PipelineOptions& options,
                        Index host_bytes) {
  const Limits limits{options.budget, queue.device()};
  std::vector<Need> refused;
  for (const Route& route : routes) {
    Scratch scratch;
    Index scratch_bytes = 0;
    Passes passes = route([&](const Shape& shape, const io::StoredType& type) {
      const Index start = scratch_bytes;
      Port port{
          shape, type, [&scratch, start](Index at, std::span<std::byte> to) { scratch.read(start + at, to); },
          [&scratch, start](Index at, std::span<const std::byte> from) { scratch.write(start + at, from); },
          io::Access::concurrent};
      scratch_bytes += port.bytes();
      return port;
    });

    std::vector<Need> needs;
    for (Pass& pass : passes) {
      pass.input = in_parts(pass.input);
      pass.output = in_parts(pass.output);
      needs.emplace_back(least_need(queue, pass, options.is_double)).host_bytes += host_bytes;
    }
    Need need = std::ranges::max(needs, {}, [&](const Need& of) {
      return std::pair{!limits.allow(of), of.bytes()};
    });
    if (!limits.allow(need)) {
      refused.push_back(need);
      continue;
    }

    // Scratch stays in memory if that leaves a quarter for the blocks.
    need.host_bytes += scratch_bytes;
    const bool is_in_memory = limits.allow(need) && limits.allow({.host_bytes = scratch_bytes / 3 * 4});
    is_in_memory ? scratch.open_in_memory(scratch_bytes)
                 : scratch.open_file(options.budget.scratch_folder, scratch_bytes);
    const Index held_bytes = host_bytes + (is_in_memory ? scratch_bytes : 0);
    PipelineOptions rest = options;
    rest.budget.bytes = limits.bytes() - held_bytes;
    Usage usage = run_passes(queue, passes, rest);
    usage.peak_bytes += held_bytes;
    usage.scratch_file_bytes += is_in_memory ? 0 : scratch_bytes;
    return usage;
  }
  throw OverBudget("the smallest block " + limits.shortfall(std::ranges::min(refused, {}, &Need::bytes)));
}

}  // namespace clkit::stream
