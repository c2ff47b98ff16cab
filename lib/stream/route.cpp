#include "stream/route.hpp"

#include "runtime/fail.hpp"

namespace clkit::stream {
namespace {

/// Halves one axis, unless the block is the smallest already.
bool shrink(const Stage& stage, Shape& block) {
  const auto slack = [&](std::size_t axis) {
    return static_cast<double>(block[axis]) / static_cast<double>(stage.smallest_block[axis]);
  };
  std::size_t cut = 0;
  for (std::size_t axis = 1; axis < block.size(); ++axis) {
    const bool is_tiled = cut + stage.tiled_axes >= block.size();
    if (slack(cut) <= 1 || (is_tiled && slack(axis) > slack(cut))) cut = axis;
  }
  if (slack(cut) <= 1) return false;
  block[cut] = std::max(ceil_div(block[cut], 2), stage.smallest_block[cut]);
  return true;
}

struct Choice {
  Shape block;
  Need need;
};

/// The largest block that fits, else the one that comes closest.
Choice choose_block(Queue& queue, const Stage& stage, const Limits& limits, Index host_bytes) {
  std::optional<Choice> closest;
  Shape block = stage.shape;
  do {
    const Index least_bytes = element_count(block) * Index{sizeof(float)};
    if (block != stage.smallest_block && !limits.allow({least_bytes, least_bytes})) continue;
    Need need = measure(queue.context(), [&](Queue& dry) { stage.run(dry, block); });
    need.host_bytes = host_bytes + queue.staging_bytes(need.largest_buffer_bytes);
    if (limits.allow(need)) return {block, need};
    if (!closest || need.bytes() < closest->need.bytes()) closest = {block, need};
  } while (shrink(stage, block));
  return *closest;
}

struct Itinerary {
  std::vector<Shape> blocks;
  Choice costliest;  // Of the stages that do not fit, if there are any.
};

Itinerary choose_blocks(Queue& queue, const Route& route, const Limits& limits, Index host_bytes) {
  const auto cost = [&](const Choice& choice) {
    return std::pair{!limits.allow(choice.need), choice.need.bytes()};
  };
  Itinerary result;
  for (const Stage& stage : route.stages) {
    const Choice choice = choose_block(queue, stage, limits, host_bytes);
    if (cost(choice) > cost(result.costliest)) result.costliest = choice;
    result.blocks.push_back(choice.block);
  }
  return result;
}

Usage run_stages(Queue& queue, const Route& route, const Itinerary& itinerary, Index scratch_file_bytes) {
  Usage usage{.peak_bytes = itinerary.costliest.need.bytes(), .scratch_file_bytes = scratch_file_bytes};
  for (const Stage& stage : route.stages) {
    const Shape& block = itinerary.blocks[usage.passes++];
    stage.run(queue, block);
    for_each_block(queue, stage.shape, block, [&](const Shape&) { ++usage.blocks; });
  }
  return usage;
}

}  // namespace

void for_each_block(Queue& queue, const Shape& shape, const Shape& block,
                    const std::function<void(const Shape&)>& visit) {
  if (queue.context().is_dry_run()) return;
  for (Shape corner(shape.size());;) {
    visit(corner);
    Index axis = std::ssize(shape) - 1;
    for (; axis >= 0 && (corner[axis] += block[axis]) >= shape[axis]; --axis) corner[axis] = 0;
    if (axis < 0) return;
  }
}

Usage run_within(const Budget& budget, Queue& queue, std::string_view job, const std::vector<Route>& routes,
                 Scratch& scratch) {
  const Limits limits{budget, queue.device()};
  std::optional<Choice> closest;
  for (const Route& route : routes) {
    // Scratch stays in memory if that leaves enough for blocks of a useful size.
    if (route.scratch_bytes > 0 && route.scratch_bytes <= limits.bytes() / 4 * 3) {
      const Itinerary in_memory = choose_blocks(queue, route, limits, route.host_bytes + route.scratch_bytes);
      if (limits.allow(in_memory.costliest.need)) {
        scratch.open_in_memory(route.scratch_bytes);
        return run_stages(queue, route, in_memory, 0);
      }
    }
    const Itinerary itinerary = choose_blocks(queue, route, limits, route.host_bytes);
    if (limits.allow(itinerary.costliest.need)) {
      if (route.scratch_bytes > 0) scratch.open_file(budget.scratch_folder, route.scratch_bytes);
      return run_stages(queue, route, itinerary, route.scratch_bytes);
    }
    if (!closest || itinerary.costliest.need.bytes() < closest->need.bytes()) closest = itinerary.costliest;
  }
  fail("{}: even in blocks of shape {} it {}", job, to_string(closest->block),
       limits.shortfall(closest->need));
}

}  // namespace clkit::stream
