#include "clkit/runtime/array.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/fail.hpp"
#include "runtime/memory_ledger.hpp"
#include "runtime/status.hpp"

namespace clkit {
namespace {

constexpr Index huge_page_bytes = Index{2} << 20;

Handle<cl_mem> create_buffer(const Context& context, Index bytes, void* host) {
  cl_int status = CL_SUCCESS;
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (host != nullptr ? CL_MEM_USE_HOST_PTR : 0);
  cl_mem buffer = clCreateBuffer(context.native(), flags, bytes, host, &status);
  check(status, fmt::format("allocate {} bytes on {}", bytes, context.device().name));
  return own(buffer, clReleaseMemObject);
}

/// CPU runtimes allocate small pages, whose faults and TLB misses cost more than most kernels.
Handle<cl_mem> create_buffer_on_huge_pages(const Context& context, Index bytes) {
  const Index whole_pages = round_up(bytes, huge_page_bytes);
  std::unique_ptr<void, void (*)(void*)> host{std::aligned_alloc(huge_page_bytes, whole_pages), std::free};
  if (!host) fail("cannot allocate {} bytes on {}: out of memory", bytes, context.device().name);
#ifdef MADV_HUGEPAGE
  // Not the rest of the last page, which no budget counts.
  madvise(host.get(), bytes, MADV_HUGEPAGE);
#endif
  Handle<cl_mem> buffer = create_buffer(context, bytes, host.get());
  const auto free_pages = [](cl_mem, void* pages) { std::free(pages); };
  check(clSetMemObjectDestructorCallback(buffer.get(), free_pages, host.get()), "allocate a buffer");
  static_cast<void>(host.release());
  return buffer;
}

/// The deleter that keeps a buffer in its context's ledger for as long as it lives.
struct LedgerEntry {
  Handle<cl_mem> buffer;
  std::shared_ptr<MemoryLedger> ledger;
  Index bytes;

  void operator()(cl_mem) const { ledger->remove(bytes); }
};

Index capacity_bytes(const Handle<cl_mem>& buffer) {
  if (const auto* entry = std::get_deleter<LedgerEntry>(buffer)) return entry->bytes;
  return static_cast<Index>(
      query<std::size_t>(clGetMemObjectInfo, buffer.get(), CL_MEM_SIZE, "query a buffer"));
}

}  // namespace

RawView RawView::allocate(const Context& context, Shape shape, Index element_bytes) {
  const Device& device = context.device();
  Layout layout = Layout::row_major(std::move(shape));
  const Index most_bytes = context.is_dry_run() ? Index{1} << 58 : device.max_buffer_bytes;
  if (layout.size() > most_bytes / element_bytes) {
    fail("an array of shape {} needs {:.0f} bytes, but the largest buffer on {} holds {}",
         to_string(layout.shape), static_cast<double>(layout.size()) * static_cast<double>(element_bytes),
         device.name, device.max_buffer_bytes);
  }
  const Index bytes = std::max<Index>(layout.size(), 1) * element_bytes;
  const Index real_bytes = context.is_dry_run() ? 1 : bytes;
  const bool huge = device.kind == DeviceKind::cpu && real_bytes >= huge_page_bytes;
  const Handle<cl_mem> buffer =
      huge ? create_buffer_on_huge_pages(context, real_bytes) : create_buffer(context, real_bytes, nullptr);
  context.ledger()->add(bytes);
  return {{buffer.get(), LedgerEntry{buffer, context.ledger(), bytes}}, std::move(layout), element_bytes};
}

RawView RawView::adopt(const Context& context, cl_mem buffer, Layout layout, Index element_bytes,
                       bool is_written) {
  constexpr std::string_view action = "adopt a buffer";
  if (query<cl_context>(clGetMemObjectInfo, buffer, CL_MEM_CONTEXT, action) != context.native()) {
    fail("cannot {}: it belongs to another context", action);
  }
  if (query<cl_mem_object_type>(clGetMemObjectInfo, buffer, CL_MEM_TYPE, action) != CL_MEM_OBJECT_BUFFER) {
    fail("cannot {}: it is an image", action);
  }
  const auto flags = query<cl_mem_flags>(clGetMemObjectInfo, buffer, CL_MEM_FLAGS, action);
  if ((flags & CL_MEM_WRITE_ONLY) != 0)
    fail("cannot {}: it is write-only, and operations read their outputs too", action);
  if ((flags & CL_MEM_READ_ONLY) != 0 && is_written)
    fail("cannot {}: it is read-only, so the view must be of const", action);

  // A sub-buffer is seen through its parent, so that overlaps() knows both for the same memory.
  const RawView whole{{buffer, [](cl_mem) {}}, {}, element_bytes};
  layout = whole.with(std::move(layout)).layout;
  if (auto* parent = query<cl_mem>(clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT, action)) {
    const auto offset =
        static_cast<Index>(query<std::size_t>(clGetMemObjectInfo, buffer, CL_MEM_OFFSET, action));
    if (offset % element_bytes != 0)
      fail("cannot {}: it starts part way into an element of its parent", action);
    layout.offset += offset / element_bytes;
    buffer = parent;
  }
  check(clRetainMemObject(buffer), action);
  return {own(buffer, clReleaseMemObject), std::move(layout), element_bytes};
}

RawView RawView::with(Layout other) const {
  if (other.strides.size() != other.shape.size() ||
      std::any_of(other.shape.begin(), other.shape.end(), [](Index extent) { return extent < 0; })) {
    fail("shape {} with strides {} is not a layout", to_string(other.shape), to_string(other.strides));
  }
  if (buffer && other.size() > 0) {
    const Index capacity = capacity_bytes(buffer);
    if (other.lowest() < 0 || other.highest() >= capacity / element_bytes) {
      fail("a view of shape {} with strides {} and offset {} leaves its buffer of {} bytes",
           to_string(other.shape), to_string(other.strides), other.offset, capacity);
    }
  }
  return {buffer, std::move(other), element_bytes};
}

bool RawView::overlaps(const RawView& other) const {
  return buffer && buffer == other.buffer &&
         layout.lowest() * element_bytes < (other.layout.highest() + 1) * other.element_bytes &&
         other.layout.lowest() * other.element_bytes < (layout.highest() + 1) * element_bytes;
}

void require_shape(std::string_view what, const RawView& view, const Shape& expected) {
  if (!view.buffer) fail("{} is missing", what);
  if (view.layout.shape != expected) {
    fail("{} has shape {}, but the plan needs {}", what, to_string(view.layout.shape), to_string(expected));
  }
}

void require_not_empty(std::string_view what, const Shape& shape) {
  if (Layout::row_major(shape).size() == 0) fail("{} is empty: its shape is {}", what, to_string(shape));
}

void require_separate(std::string_view operation, const RawView& input, const RawView& output) {
  if (input.overlaps(output)) fail("{}: the output must not overlap the input", operation);
}

}  // namespace clkit
