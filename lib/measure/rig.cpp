#include "measure/rig.hpp"

#include "clkit/measure/benchmark.hpp"
#include "runtime/fail.hpp"
#include "runtime/staging.hpp"

namespace clkit::measure {
namespace {

Index buffer_floats(Index side) { return 2 * side * side; }

KernelSpec rig_kernel(const char* entry) { return {embedded("measure/rig.cl"), entry}; }

}  // namespace

Index fitting_side(const Device& device, std::optional<Index> side) {
  const bool has_own_memory = device.kind != DeviceKind::cpu && !device.shares_host_memory;
  Index fitting = side.value_or(has_own_memory ? 8192 : 4096);
  if (fitting < smallest_side || fitting > largest_side)
    fail("a side of {} is not within {} to {}", fitting, smallest_side, largest_side);
  const auto fits = [&] {
    // Three buffers are the rig's; plans have padded scratch, and the tuner keeps two plans.
    const Index bytes = buffer_floats(fitting) * Index{sizeof(float)};
    return 2 * bytes <= device.max_buffer_bytes && 8 * bytes <= device.memory_bytes;
  };
  while (fitting / 2 >= smallest_side && !fits()) fitting /= 2;
  return fitting;
}

Rig::Rig(const Device& device, Index side)
    : queue_(Context{device}),
      input_(queue_.context(), {buffer_floats(side)}),
      output_(queue_.context(), input_.shape()),
      make_noise_(queue_.context(), rig_kernel("make_noise")),
      copy_(queue_.context(), rig_kernel("copy_vectors")),
      flag_differences_(queue_.context(), rig_kernel("flag_differences")) {
  fill(input_, 1);
  fill(output_, 2);
  queue_.finish();
}

void Rig::fill(const View<float>& values, cl_uint seed) {
  make_noise_(queue_, over(values), values.native(), values.size(), seed);
}

Call Rig::plan(const Workload& workload, Index side, const std::optional<Tuning>& tuning) {
  Queue planning =
      Queue::adopt(tuning ? queue_.context().with_tuning(*tuning) : queue_.context(), queue_.native());
  return workload.plan(planning, start_of(input_, workload.shape(side)), output_);
}

void Rig::copy(Index count) {
  copy_(queue_, {.items = {count / 4}}, input_.native(), output_.native(), count / 4);
}

bool Rig::agree(const Call& candidate, const Call& reference) {
  // Several times the largest rounding error of a transform of this data.
  constexpr float tolerance = 2e-5F;
  if (!expected_) expected_ = {queue_.context(), output_.shape()};
  fill(output_, 2);
  reference(queue_);
  copy_elements(queue_, output_.raw(), 0, expected_.raw(), 0, output_.size());
  fill(output_, 2);
  candidate(queue_);
  const Array<cl_int> flag = queue_.upload(std::vector<cl_int>{0}, {1});
  flag_differences_(queue_, over(output_), output_.native(), expected_.native(), output_.size(), tolerance,
                    flag.native());
  return queue_.download(flag)[0] == 0;
}

}  // namespace clkit::measure
