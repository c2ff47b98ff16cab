#include "stream/frame.hpp"

#include "stream/runs.hpp"

namespace clkit::stream {
namespace {

/// A host array seen through a frame. Beyond the array it wraps, or reads as zero bytes and is not written.
Port framed(const Port& port, const Shape& corner, const Shape& shape, bool wraps) {
  const auto in_runs = [=, array = port.shape, size = port.type.bytes](Index position, auto bytes,
                                                                       auto visit) {
    for_each_run({.shape = array, .wraps = wraps}, corner, shape, position / size, std::ssize(bytes) / size,
                 [&](const Run& run) {
                   visit(run.stored_at != Run::outside, run.stored_at * size,
                         bytes.subspan(run.skipped * size, run.count * size));
                 });
  };
  const auto read = [=](Index position, std::span<std::byte> to) {
    in_runs(position, to, [&](bool is_inside, Index at, std::span<std::byte> part) {
      is_inside ? port.read(at, part) : std::fill(part.begin(), part.end(), std::byte{});
    });
  };
  const auto write = [=](Index position, std::span<const std::byte> from) {
    in_runs(position, from, [&](bool is_inside, Index at, std::span<const std::byte> part) {
      if (is_inside) port.write(at, part);
    });
  };
  return {shape, port.type, read, write, port.access};
}

}  // namespace

Passes passes_in_frame(const Frame& frame, const Port& input, const Operations& operations,
                       const Port& output, const MakeScratch& scratch, bool is_double) {
  const bool pads_wrongly = !frame.wraps && (input.type.zero != 0 || input.type.blank == 0);
  Passes passes;
  Port from = input;
  if (input.on_device.buffer || pads_wrongly) {
    from = scratch(input.shape, working_type(is_complex(input), is_double));
    passes.push_back({input, {}, from});
  }
  const Port to =
      output.on_device.buffer ? scratch(output.shape, working_type(is_complex(output), is_double)) : output;
  passes.push_back({framed(from, frame.input_corner, frame.shape, frame.wraps), operations,
                    to.write ? framed(to, frame.output_corner, frame.shape, false) : to});
  if (output.on_device.buffer) passes.push_back({to, {}, output});
  return passes;
}

}  // namespace clkit::stream
