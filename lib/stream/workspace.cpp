#include "stream/workspace.hpp"

#include "runtime/fail.hpp"

namespace clkit::stream {

Port zeros(const Shape& shape) {
  return {.shape = shape,
          .type = io::stored_type_of<float>(),
          .read = [](Index, std::span<std::byte> bytes) { std::ranges::fill(bytes, std::byte{}); },
          .access = io::Access::concurrent};
}

Workspace::Workspace(Queue& queue, PipelineOptions options, Index trips)
    : queue_(queue), options_(std::move(options)), trips_(trips) {}

Index Workspace::spare_bytes() const {
  const Index limit = Limits{options_.budget, queue_.device()}.bytes();
  const Index used = queue_.context().memory_use().bytes;
  return std::max<Index>(std::min(limit, queue_.device().memory_bytes / 4 * 3) - used, 1);
}

Port Workspace::store(const Shape& shape, bool holds_complex) {
  Port port = make_store(queue_, shape, working_type(holds_complex, is_double()),
                         {spare_bytes(), options_.budget.scratch_folder});
  if (!port.on_device.buffer) usage_.scratch_file_bytes += port.bytes();
  return port;
}

PipelineOptions Workspace::next_trip() {
  PipelineOptions options{is_double(), options_.budget};
  if (options_.on_progress) {
    options.on_progress = [this, done = static_cast<double>(started_++)](double share, Index bytes) {
      options_.on_progress(std::min((done + share) / static_cast<double>(trips_), 1.), bytes);
    };
  }
  return options;
}

void Workspace::run(const Port& input, const Operations& operations, const Port& output) {
  record(Pipeline{queue_}.run(input, operations, output, next_trip()));
}

Port Workspace::transform(const Port& input, const Operations& before, const Shape& shape) {
  if (is_complex(input)) fail("a box's field must be real");
  const FftJob job = real_transform({{shape, {}}}, FftDirection::forward);
  Port spectrum = store(job.spectrum_shape(), true);
  record(
      fft_between(queue_, job, input, before, {finite_check(job.shape, is_double())}, spectrum, next_trip()));
  return spectrum;
}

void Workspace::transform_back(const Port& spectrum, const Operations& before, const Shape& shape,
                               const Operations& after, const Port& output) {
  record(fft_between(queue_, real_transform({{shape, {}}}, FftDirection::inverse), spectrum, before, after,
                     output, next_trip()));
}

}  // namespace clkit::stream
