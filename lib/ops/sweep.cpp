#include "ops/sweep.hpp"

#include <algorithm>
#include <bit>

#include "runtime/parameters.hpp"

namespace clkit {

SweepKernel::SweepKernel(const Context& context, Index element_bytes, KernelSpec spec, int gpu_steps)
    : has_vectors_(context.device().vector_bytes > 0) {
  const Device& device = context.device();
  const bool is_double = element_bytes == sizeof(double);
  const int lanes = tuned(device, "sweep.lanes", is_double).value_or(device.lanes(is_double));
  // A GPU needs several loads in flight for each item; a CPU wants long runs of one row.
  const int steps = has_vectors_ ? 1 : gpu_steps;
  const int repeats = has_vectors_ ? 2048 : 1;
  elements_per_item_ = Index{lanes} * steps * repeats;
  const std::optional<int> group_size = tuned(device, "sweep.group", is_double);
  spec.defines = spec.defines + lane_defines(device, is_double, lanes) +
                 Defines{{"STEPS", steps}, {"REPEATS", repeats}, {"WIDEST_GROUP", group_size.value_or(128)}};
  kernel_ =
      group_size ? RawKernel{context, *group_size, [&](int) { return spec; }} : RawKernel{context, spec};
}

Launch SweepKernel::launch_over(const Layout& layout, Index bytes) const {
  const Shape& shape = layout.shape;
  const Range items{ceil_div(shape[3], elements_per_item_), shape[2], shape[0] * shape[1]};
  const Index size = kernel_.group_size();
  // CPU runtimes compile once for each group shape, so there it is fixed.
  if (has_vectors_) return {items, Range{1, std::min<Index>(size, 8)}, layout.size() * bytes};

  const auto fitted = [](Index count, Index room) {
    return std::min(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(count))), room);
  };
  constexpr Index deepest_group = 16;
  Range group{fitted(items.x, size)};
  group.y = fitted(items.y, size / group.x);
  group.z = fitted(items.z, std::min(deepest_group, size / (group.x * group.y)));
  return {items, group, layout.size() * bytes};
}

}  // namespace clkit
