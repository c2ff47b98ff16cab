#include "clkit/runtime/kernel.hpp"

#include <algorithm>
#include <array>

#include "runtime/fail.hpp"
#include "runtime/kernel_dump.hpp"
#include "runtime/program_store.hpp"
#include "runtime/quirks.hpp"
#include "runtime/status.hpp"

namespace clkit {
namespace {

constexpr int default_group_size = 128;
constexpr int kernel_rank = 4;

/// ck_layout of runtime/prelude.cl.
struct KernelLayout {
  cl_long offset = 0;
  std::array<cl_long, kernel_rank> extent{1, 1, 1, 1};
  std::array<cl_long, kernel_rank> stride{};
};

int group_limit(cl_kernel kernel, const Device& device) {
  if (kernel == nullptr) return device.max_group_size;
  std::size_t limit = 0;
  check(clGetKernelWorkGroupInfo(kernel, device.id, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, nullptr),
        "query a kernel");
  return std::min(static_cast<int>(limit), device.max_group_size);
}

}  // namespace

Launch over(const Layout& layout) {
  if (layout.rank() > 3) fail("a launch spans three axes at most, not shape {}", to_string(layout.shape));
  const auto from_end = [&](int count) { return layout.rank() >= count ? layout.extent(-count) : 1; };
  return {.items = {from_end(1), from_end(2), from_end(3)}};
}

RawKernel::RawKernel(const Context& context, const KernelSpec& spec) {
  build(context, spec);
  group_size_ = std::min(default_group_size, group_limit(native(), context.device()));
}

RawKernel::RawKernel(const Context& context, int preferred_group_size,
                     const std::function<KernelSpec(int)>& make_spec)
    : group_size_(std::max(preferred_group_size, 1)) {
  const Device& device = context.device();
  while (group_size_ > device.max_group_size) group_size_ /= 2;
  for (;; group_size_ /= 2) {
    KernelSpec spec = make_spec(group_size_);
    spec.defines.emplace_back("GROUP_SIZE", group_size_);
    build(context, spec);
    if (quirks::understates_group_limit(device) || group_size_ <= group_limit(native(), device)) break;
  }
}

void RawKernel::build(const Context& context, const KernelSpec& spec) {
  dump_if_asked(spec);
  if (context.is_dry_run()) return;
  program_ = context.programs().get(spec.source, spec.defines);
  cl_int status = CL_SUCCESS;
  cl_kernel created = clCreateKernel(program_->handle.get(), spec.entry.c_str(), &status);
  check(status, fmt::format("find kernel {} in {}", spec.entry, spec.source.name));
  handle_ = own(created, clReleaseKernel);
  label_ = spec.label.empty() ? spec.entry : spec.label;
}

void RawKernel::push(const RawView& view) {
  push(view.buffer.get(), view.layout);
  if (view.buffer) pushed_bytes_ += view.bytes();
}

void RawKernel::push(cl_mem buffer, const Layout& layout) {
  if (layout.rank() > kernel_rank) {
    pushed_ = 0;
    fail("{}: kernels take views of rank {} or less, not shape {}", label_, kernel_rank,
         to_string(layout.shape));
  }
  KernelLayout argument{.offset = layout.offset};
  std::copy_backward(layout.shape.begin(), layout.shape.end(), argument.extent.end());
  std::copy_backward(layout.strides.begin(), layout.strides.end(), argument.stride.end());
  push_bytes(&buffer, sizeof(cl_mem));
  push_bytes(&argument, sizeof argument);
}

void RawKernel::push_bytes(const void* value, std::size_t bytes) {
  if (!handle_) return;
  if (pushed_ == 0) pushed_bytes_ = 0;
  if (const cl_int status = clSetKernelArg(native(), pushed_++, bytes, value); status != CL_SUCCESS) {
    check(status, fmt::format("set argument {} of {}", std::exchange(pushed_, 0) - 1, label_));
  }
}

void RawKernel::launch(Queue& queue, const Launch& launch) {
  pushed_ = 0;
  const Range& items = launch.items;
  if (queue.context().is_dry_run() || items.x <= 0 || items.y <= 0 || items.z <= 0) return;
  const Range group = launch.group.value_or(Range{group_size_});
  const auto sizes = [](auto... each) { return std::array{static_cast<std::size_t>(each)...}; };
  const auto local = sizes(group.x, group.y, group.z);
  const auto global =
      sizes(round_up(items.x, group.x), round_up(items.y, group.y), round_up(items.z, group.z));
  queue.record(label_, launch.bytes.value_or(pushed_bytes_), [&](cl_event* event) {
    return clEnqueueNDRangeKernel(queue.native(), native(), 3, nullptr, global.data(), local.data(), 0,
                                  nullptr, event);
  });
  program_->launched = true;
}

}  // namespace clkit
