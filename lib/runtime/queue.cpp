#include "clkit/runtime/queue.hpp"

#include "runtime/fail.hpp"
#include "runtime/profiler.hpp"
#include "runtime/program_store.hpp"
#include "runtime/status.hpp"

namespace clkit {
namespace {

bool needs_timestamps(const QueueOptions& options) { return options.profile || options.trace; }

cl_command_queue create(const Context& context, const QueueOptions& options) {
  cl_int status = CL_SUCCESS;
  cl_command_queue created =
      clCreateCommandQueue(context.native(), context.device().id,
                           needs_timestamps(options) ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
  check(status, "create a queue on " + context.device().name);
  return created;
}

Handle<cl_event> enqueue_marker(cl_command_queue queue) {
  cl_event event = nullptr;
  check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "enqueue a marker");
  return own(event, clReleaseEvent);
}

}  // namespace

Queue::Queue(const Context& context, const QueueOptions& options)
    : Queue(context, create(context, options), options) {}

Queue::Queue(const Context& context, cl_command_queue retained, const QueueOptions& options)
    : context_(context),
      // Work left running would race the driver's own teardown when the process exits.
      handle_(retained,
              [keep_open = context](cl_command_queue queue) {
                clFinish(queue);
                clReleaseCommandQueue(queue);
              }),
      profiler_(needs_timestamps(options)
                    ? std::make_shared<Profiler>(options.trace, has_timer(context.device()))
                    : nullptr) {}

Queue Queue::adopt(const Context& context, cl_command_queue queue, const QueueOptions& options) {
  constexpr std::string_view action = "adopt a queue";
  if (query<cl_context>(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, action) != context.native() ||
      query<cl_device_id>(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, action) != context.device().id) {
    fail("cannot {}: it belongs to another context or device", action);
  }
  const auto properties =
      query<cl_command_queue_properties>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, action);
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
    fail("cannot {}: it runs out of order", action);
  if (needs_timestamps(options) && (properties & CL_QUEUE_PROFILING_ENABLE) == 0) {
    fail("cannot {} for profiling: it lacks CL_QUEUE_PROFILING_ENABLE", action);
  }
  check(clRetainCommandQueue(queue), action);
  return {context, queue, options};
}

Queue::Queue(Queue&&) noexcept = default;
Queue& Queue::operator=(Queue&&) noexcept = default;
Queue::~Queue() = default;

void Queue::finish() {
  if (context_.is_dry_run()) return;
  if (const cl_int status = clFinish(native()); status != CL_SUCCESS) {
    check(status, "finish the work on " + device().name);
  }
  context_.programs().save_launched();
}

void Queue::wait_for(cl_event event) {
  check(clEnqueueBarrierWithWaitList(native(), 1, &event, nullptr), "wait for an event");
}

Handle<cl_event> Queue::mark() {
  Handle<cl_event> event = enqueue_marker(native());
  // An event that another queue waits for must have been handed to the device.
  check(clFlush(native()), "start the enqueued work");
  return event;
}

std::shared_ptr<void> Queue::label(std::string_view name) {
  if (!profiler_) return {};
  std::string outer = profiler_->prefix;
  profiler_->prefix.append(name).push_back('/');
  return {nullptr, [profiler = profiler_, outer](void*) { profiler->prefix = outer; }};
}

std::vector<ProfileRow> Queue::take_profile() {
  finish();
  if (!profiler_) return {};
  profiler_->collect_all();
  return std::exchange(profiler_->rows, {});
}

std::vector<TraceSpan> Queue::take_trace() {
  finish();
  if (!profiler_) return {};
  profiler_->collect_all();
  return std::exchange(profiler_->spans, {});
}

void Queue::record(std::string_view name, Index bytes, const std::function<cl_int(cl_event*)>& enqueue) {
  if (context_.is_dry_run()) return;
  cl_event event = nullptr;
  if (const cl_int status = enqueue(profiler_ ? &event : nullptr); status != CL_SUCCESS) {
    check(status, fmt::format("run {} on {}", name, device().name));
  }
  if (profiler_) profiler_->add(name, bytes, own(event, clReleaseEvent));
}

void Queue::record_between_markers(std::string_view name, Index bytes, const std::function<void()>& enqueue) {
  if (context_.is_dry_run()) return;
  if (!profiler_) return enqueue();
  Handle<cl_event> before = enqueue_marker(native());
  enqueue();
  profiler_->add(name, bytes, enqueue_marker(native()), std::move(before));
}

}  // namespace clkit
