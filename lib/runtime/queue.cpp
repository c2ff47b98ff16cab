#include "clkit/runtime/queue.hpp"

#include "runtime/fail.hpp"
#include "runtime/profiler.hpp"
#include "runtime/program_store.hpp"
#include "runtime/status.hpp"

namespace clkit {

Queue::Queue(Context context, const QueueOptions& options) : context_(std::move(context)) {
  if (options.profile || options.trace) profiler_ = std::make_shared<Profiler>(options.trace);
  cl_int status = CL_SUCCESS;
  cl_command_queue created = clCreateCommandQueue(context_.native(), device().id,
                                                  profiler_ ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
  check(status, "create a queue on " + device().name);
  // Work left running would race the driver's own teardown when the process exits.
  handle_ = Handle<cl_command_queue>{created, [keep_open = context_](cl_command_queue queue) {
                                       clFinish(queue);
                                       clReleaseCommandQueue(queue);
                                     }};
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

std::shared_ptr<void> Queue::label(std::string_view name) {
  if (!profiler_) return {};
  std::string outer = profiler_->prefix;
  profiler_->prefix.append(name).push_back('/');
  return {nullptr, [profiler = profiler_, outer](void*) { profiler->prefix = outer; }};
}

std::vector<ProfileRow> Queue::take_profile() {
  finish();
  if (!profiler_) return {};
  profiler_->collect();
  return std::exchange(profiler_->rows, {});
}

std::vector<TraceSpan> Queue::take_trace() {
  finish();
  if (!profiler_) return {};
  profiler_->collect();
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
  const auto mark = [this] {
    cl_event event = nullptr;
    check(clEnqueueMarkerWithWaitList(native(), 0, nullptr, &event), "enqueue a marker");
    return own(event, clReleaseEvent);
  };
  Handle<cl_event> before = mark();
  enqueue();
  profiler_->add(name, bytes, mark(), std::move(before));
}

}  // namespace clkit
