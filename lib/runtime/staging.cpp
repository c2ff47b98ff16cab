#include "runtime/staging.hpp"

#include "runtime/status.hpp"

namespace clkit {
namespace {

bool is_host_memory(const Device& device) { return device.kind == DeviceKind::cpu; }

Handle<cl_command_queue> queue_like(const Queue& queue) {
  const auto properties = query<cl_command_queue_properties>(clGetCommandQueueInfo, queue.native(),
                                                             CL_QUEUE_PROPERTIES, "query a queue");
  cl_int status = CL_SUCCESS;
  cl_command_queue created =
      clCreateCommandQueue(queue.context().native(), queue.device().id, properties, &status);
  check(status, "create a queue for copies");
  return own(created, clReleaseCommandQueue);
}

/// As Queue::record(), for a call whose event is needed with or without a profile.
Handle<cl_event> record_event(Queue& queue, std::string_view name, Index bytes,
                              const std::function<cl_int(cl_event*)>& enqueue) {
  cl_event event = nullptr;
  queue.record(name, bytes, [&](cl_event* profiled) {
    const cl_int status = enqueue(&event);
    return status == CL_SUCCESS && profiled != nullptr ? clRetainEvent(*profiled = event) : status;
  });
  return own(event, clReleaseEvent);
}

// A command that another queue or thread waits for must have been handed to the device.
void flush(cl_command_queue queue) { check(clFlush(queue), "start the enqueued work"); }

}  // namespace

CopyQueues::CopyQueues(const Queue& queue) {
  if (is_host_memory(queue.device())) return;
  upload = queue_like(queue);
  download = queue_like(queue);
}

StagingBlock::StagingBlock(Queue& queue, CopyQueues copies, Index bytes)
    : copies_(std::move(copies)), device_(RawView::allocate(queue.context(), {bytes}, 1)) {
  check(clRetainCommandQueue(queue.native()), "keep a queue");
  queue_ = own(queue.native(), clReleaseCommandQueue);
  if (!is_host_memory(queue.device())) {
    cl_int status = CL_SUCCESS;
    cl_mem created = clCreateBuffer(queue.context().native(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                    bytes, nullptr, &status);
    check(status, "allocate " + std::to_string(bytes) + " bytes of pinned memory");
    pinned_ = own(created, clReleaseMemObject);
  }
  map(queue, pinned_ ? pinned_.get() : device_.buffer.get());
  wait();
}

StagingBlock::~StagingBlock() {
  if (pinned_) {
    clFinish(copies_.upload.get());
    clFinish(copies_.download.get());
  }
  if (host_ != nullptr)
    clEnqueueUnmapMemObject(queue_.get(), (pinned_ ? pinned_ : device_.buffer).get(), host_, 0, nullptr,
                            nullptr);
  clFinish(queue_.get());
}

Index StagingBlock::pinned_bytes(const Device& device, Index bytes) {
  return is_host_memory(device) ? 0 : bytes;
}

void StagingBlock::map(Queue& queue, cl_mem buffer) {
  cl_int status = CL_SUCCESS;
  cl_event event = nullptr;
  void* mapped = clEnqueueMapBuffer(queue.native(), buffer, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                    device_.bytes(), 0, nullptr, &event, &status);
  check(status, "map a block");
  host_ = static_cast<std::byte*>(mapped);
  returned_ = own(event, clReleaseEvent);
  flush(queue.native());
}

void StagingBlock::to_device(Queue& queue, Index bytes) {
  if (!pinned_) {
    return check(clEnqueueUnmapMemObject(queue.native(), device_.buffer.get(), std::exchange(host_, nullptr),
                                         0, nullptr, nullptr),
                 "unmap a block");
  }
  if (bytes == 0) return;
  const Handle<cl_event> uploaded = record_event(queue, "upload", bytes, [&](cl_event* event) {
    return clEnqueueWriteBuffer(copies_.upload.get(), device_.buffer.get(), CL_FALSE, 0, bytes, host_, 0,
                                nullptr, event);
  });
  flush(copies_.upload.get());
  queue.wait_for(uploaded.get());
}

void StagingBlock::to_host(Queue& queue, Index bytes) {
  if (!pinned_) return map(queue, device_.buffer.get());
  returned_ = queue.mark();
  if (bytes == 0) return;
  cl_event done = returned_.get();
  returned_ = record_event(queue, "download", bytes, [&](cl_event* event) {
    return clEnqueueReadBuffer(copies_.download.get(), device_.buffer.get(), CL_FALSE, 0, bytes, host_, 1,
                               &done, event);
  });
  flush(copies_.download.get());
}

void StagingBlock::wait() const {
  cl_event event = returned_.get();
  check(clWaitForEvents(1, &event), "finish a block");
}

void copy_elements(Queue& queue, const RawView& from, Index from_first, const RawView& to, Index to_first,
                   Index count) {
  const Index size = from.element_bytes;
  queue.record("copy", 2 * count * size, [&](cl_event* event) {
    return clEnqueueCopyBuffer(queue.native(), from.buffer.get(), to.buffer.get(),
                               (from.layout.offset + from_first) * size, (to.layout.offset + to_first) * size,
                               count * size, 0, nullptr, event);
  });
}

}  // namespace clkit
