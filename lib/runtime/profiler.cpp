#include "runtime/profiler.hpp"

#include <algorithm>

#include "runtime/status.hpp"

namespace clkit {
namespace {

// Events hold driver resources, so a long run gives them back as it goes.
constexpr std::size_t events_before_collecting = 4096;

std::uint64_t timestamp(const Handle<cl_event>& event, cl_profiling_info which) {
  return query<cl_ulong>(clGetEventProfilingInfo, event.get(), which, "read a device time");
}

bool has_finished(const Handle<cl_event>& event, const std::string& label) {
  const auto state =
      query<cl_int>(clGetEventInfo, event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, "query an event");
  if (state < 0) check(state, "run " + label);
  return state == CL_COMPLETE;
}

}  // namespace

bool has_timer(const Device& device) {
  return query<std::size_t>(clGetDeviceInfo, device.id, CL_DEVICE_PROFILING_TIMER_RESOLUTION,
                            "query the device") != 0;
}

void Profiler::add(std::string_view name, Index bytes, Handle<cl_event> last, Handle<cl_event> marker) {
  pending_.push_back({std::string{prefix}.append(name), bytes, std::move(last), std::move(marker)});
  if (pending_.size() >= events_before_collecting) collect();
}

void Profiler::collect() {
  for (; !pending_.empty() && has_finished(pending_.front().last, pending_.front().label);
       pending_.pop_front()) {
    const Pending& done = pending_.front();
    const std::uint64_t start = done.marker ? timestamp(done.marker, CL_PROFILING_COMMAND_END)
                                            : timestamp(done.last, CL_PROFILING_COMMAND_START);
    const std::uint64_t end =
        has_timer_ ? std::max(start, timestamp(done.last, CL_PROFILING_COMMAND_END)) : start;

    auto row =
        std::find_if(rows.begin(), rows.end(), [&](const ProfileRow& r) { return r.label == done.label; });
    if (row == rows.end()) row = rows.insert(row, {.label = done.label});
    ++row->calls;
    row->device_ms += static_cast<double>(end - start) / 1e6;
    row->bytes += done.bytes;
    if (keep_spans_) spans.push_back({done.label, start, end, done.bytes});
  }
}

void Profiler::collect_all() {
  for (const Pending& pending : pending_) {
    cl_event event = pending.last.get();
    check(clWaitForEvents(1, &event), "run " + pending.label);
  }
  collect();
}

}  // namespace clkit
