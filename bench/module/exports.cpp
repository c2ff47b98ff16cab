// The C functions that native.py calls. Each returns null on failure and leaves the cause in bench_error().

#include <limits>
#include <map>
#include <string>

#include "job.hpp"

using clkit::bench::Job;
using clkit::bench::Real;
using nlohmann::json;

namespace {

std::string last_error;
std::string last_reply;

auto& planners() {
  static std::map<std::string, clkit::bench::Planner> by_name;
  return by_name;
}

const clkit::Context& context() {
  // Never destroyed: by the time Python exits, the driver may have been shut down.
  static const auto* const opened = new clkit::Context;
  return *opened;
}

template <class Body>
auto guarded(const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception& error) {
    last_error = error.what();
    return nullptr;
  }
}

const char* reply(const json& value) {
  last_reply = value.dump();
  return last_reply.c_str();
}

std::span<const Real> host_span(const Real* values, const clkit::Shape& shape) {
  return {values, values ? static_cast<std::size_t>(clkit::element_count(shape)) : 0};
}

/// Unless `padded_axis` is 0, a view that leaves out one element before that axis and two after it.
clkit::View<Real> allocate(clkit::Shape shape, int padded_axis) {
  if (padded_axis == 0 || std::ssize(shape) < -padded_axis) return clkit::Array<Real>{context(), shape};
  shape.end()[padded_axis] += 3;
  return clkit::Array<Real>{context(), shape}.sliced(padded_axis, 1, shape.end()[padded_axis] - 3);
}

}  // namespace

clkit::bench::Operations::Operations(std::initializer_list<std::pair<const char*, Planner>> planners) {
  ::planners().insert(planners.begin(), planners.end());
}

void Job::copy_to_output(const View<Real>& input) {
  const std::size_t bytes = (input.layout().highest() + 1) * sizeof(Real);
  queue.record("copy", 2 * input.raw().bytes(), [&](cl_event* event) {
    return clEnqueueCopyBuffer(queue.native(), input.native(), output.native(), 0, 0, bytes, 0, nullptr,
                               event);
  });
}

extern "C" {

const char* bench_error() { return last_error.c_str(); }

const char* bench_device() {
  return guarded([] {
    const clkit::Device& device = context().device();
    return reply({{"name", device.name},
                  {"kind", to_string(device.kind)},
                  {"driver", device.driver},
                  {"compute_units", device.compute_units}});
  });
}

const char* bench_operations() {
  return guarded([] {
    json names = json::array();
    for (const auto& [name, planner] : planners()) names.push_back(name);
    return reply(names);
  });
}

Job* bench_prepare(const char* request_json, const Real* input, const Real* operand) {
  return guarded([&] {
    const json request = json::parse(request_json);
    auto job = std::make_unique<Job>(Job{clkit::Queue{context(), {.profile = request.at("profile")}}});

    const clkit::Shape shape = request.at("shape");
    for (int copy = 0; copy < request.at("copies"); ++copy) {
      job->inputs.push_back(allocate(shape, request.at("padded_axis")));
      job->queue.upload(host_span(input, shape), job->inputs.back());
    }
    // NaN shows up any output that the operation fails to write.
    job->output = allocate(request.at("output_shape"), request.at("padded_axis"));
    const std::vector<Real> gaps(job->output.size(), std::numeric_limits<Real>::quiet_NaN());
    job->queue.upload(gaps, job->output);

    const clkit::Shape operand_shape = request.at("operand_shape");
    planners().at(request.at("operation"))(
        *job, {request.at("settings"), host_span(operand, operand_shape), operand_shape});
    job->queue.take_profile();
    return job.release();
  });
}

Job* bench_call(Job* job) {
  return guarded([&] {
    job->enqueue(job->inputs[job->calls++ % job->inputs.size()]);
    return job;
  });
}

Job* bench_wait(Job* job) {
  return guarded([&] {
    job->profile = job->queue.take_profile();
    return job;
  });
}

const char* bench_profile(Job* job) {
  return guarded([&] {
    json rows = json::array();
    for (const clkit::ProfileRow& row : job->profile) {
      rows.push_back(
          {{"label", row.label}, {"calls", row.calls}, {"ms", row.device_ms}, {"bytes", row.bytes}});
    }
    return reply(rows);
  });
}

Job* bench_download(Job* job, Real* host, std::size_t count) {
  return guarded([&] {
    job->queue.download(job->output, {host, count});
    return job;
  });
}

void bench_release(Job* job) { delete job; }

}  // extern "C"
