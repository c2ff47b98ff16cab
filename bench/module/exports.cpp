// The C functions that native.py calls. Each returns null on failure and leaves the cause in bench_error().

#include <algorithm>
#include <limits>
#include <map>
#include <string>

#include "job.hpp"

using clkit::bench::Job;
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

std::span<const float> host_span(const float* values, const clkit::Shape& shape) {
  return {values, values ? static_cast<std::size_t>(clkit::element_count(shape)) : 0};
}

}  // namespace

clkit::bench::Operations::Operations(std::initializer_list<std::pair<const char*, Planner>> planners) {
  ::planners().insert(planners.begin(), planners.end());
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

Job* bench_prepare(const char* request_json, const float* input, const float* operand) {
  return guarded([&] {
    const json request = json::parse(request_json);
    auto job = std::make_unique<Job>(Job{clkit::Queue{context(), {.profile = request.at("profile")}}});

    const clkit::Shape shape = request.at("shape");
    for (int copy = 0; copy < request.at("copies"); ++copy) {
      job->inputs.push_back(clkit::Array<float>{context(), shape});
      job->queue.upload(host_span(input, shape), job->inputs.back());
    }
    // NaN shows up any output that the operation fails to write.
    job->output = clkit::Array<float>{context(), request.at("output_shape").get<clkit::Shape>()};
    job->queue.upload_blocks(job->output, [](clkit::Index, std::span<float> block) {
      std::ranges::fill(block, std::numeric_limits<float>::quiet_NaN());
    });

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

Job* bench_download(Job* job, float* host, std::size_t count) {
  return guarded([&] {
    job->queue.download(job->output, {host, count});
    return job;
  });
}

void bench_release(Job* job) { delete job; }

}  // extern "C"
