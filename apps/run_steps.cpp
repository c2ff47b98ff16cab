#include "run_steps.hpp"

#include "clkit/stream/files.hpp"

namespace clkit::cli {
namespace {

stream::Operation operation_of(Job& job, const ReadyStep& ready) {
  const Step& step = ready.step;
  stream::Operation operation{step.output.shape, step.axes, step.plan, step.in_place};
  for (const SideInput& side : step.more_inputs) {
    const stream::Port port =
        side.is_mask ? stream::mask_from(*side.reader) : Data{side.reader}.input_port(job);
    operation.more_inputs.push_back(port.part(0, without_leading_ones(port.shape)));
  }
  for (io::Writer* writer : ready.side_writers) {
    operation.more_outputs.push_back(writer ? stream::output_to(*writer, step.output.shape) : stream::Port{});
  }
  return operation;
}

std::vector<stream::Operation> operations_of(Job& job, std::span<const ReadyStep> steps) {
  std::vector<stream::Operation> operations;
  for (const ReadyStep& ready : steps) operations.push_back(operation_of(job, ready));
  return operations;
}

/// How many of the steps are best run on the same blocks.
std::size_t count_shared(Job& job, const Shape& input, std::span<const ReadyStep> steps) {
  std::size_t count = 1;
  for (; count < steps.size(); ++count) {
    const ReadyStep& last = steps[count - 1];
    const Step& next = steps[count].step;
    if (!last.step.plan || last.result.writer || !next.plan || next.prepare) break;
    // Smoothing a stack's result would need all its frames at once: more than storing the result does.
    const Index shared = stream::smallest_block(input, operations_of(job, steps.first(count + 1)));
    const Index alone = stream::smallest_block(input, operations_of(job, steps.first(count)));
    if (shared > alone && shared > 2 * element_count(last.step.output.shape)) break;
  }
  return count;
}

void run_whole(Job& job, const ArrayInfo& info, const ReadyStep& ready, Data input, Data output) {
  const Step& step = ready.step;
  output.side_writers = ready.side_writers;
  output.side_table = ready.result.side_table;
  output.file = ready.result.writer;
  const Index total = element_count(info.shape) +
                      (output.writer || output.store.write ? element_count(step.output.shape) : 0);
  const Index element_bytes = (info.is_complex ? job.complex_type() : job.real_type()).bytes;
  Index moved = 0;
  input.on_moved = output.on_moved = [&](Index count) {
    moved += count;
    job.progress().update(static_cast<double>(moved) / static_cast<double>(total), moved * element_bytes);
  };
  step.whole(input, output);
}

/// Throws OverBudget, with nothing done, unless these steps can run together.
void run_together(Job& job, const ArrayInfo& info, const Data& input, std::span<const ReadyStep> steps,
                  const Data& output) {
  std::string names;
  for (const ReadyStep& ready : steps) names += (names.empty() ? "" : " then ") + ready.name;
  job.progress().start(names);
  const Step& last = steps.back().step;
  if (last.plan) {
    try {
      return job.stream_shared(
          names, input.input_port(job), operations_of(job, steps),
          output.writer ? stream::output_to(*output.writer, last.output.shape) : output.store);
    } catch (const stream::OverBudget&) {
      if (steps.size() > 1 || !last.whole) throw;
    }
  }
  job.on_first_device([&] { run_whole(job, info, steps.back(), input, output); });
  if (job.works_together()) job.note_unshared(names, "it does not work in separate blocks");
}

Data stored(Job& job, const ArrayInfo& info) {
  return {.store = job.make_store(info.shape, info.is_complex ? job.complex_type() : job.real_type())};
}

/// For a -o in the middle of a chain.
void save(Job& job, const ArrayInfo& info, const Data& from, io::Writer& writer) {
  if (!info.is_complex) return job.stream(from.store, {}, stream::output_to(writer, info.shape));
  job.in_precision([&]<class T>(T) {
    std::vector<std::complex<T>> values(1 << 14);
    for (Index first = 0, size = element_count(info.shape); first < size; first += std::ssize(values)) {
      values.resize(std::min(std::ssize(values), size - first));
      from.source<std::complex<T>>()(first, values);
      writer.write(first, std::span(values));
    }
  });
}

}  // namespace

void run_steps(Job& job, const ArrayInfo& info, Data input, std::span<const ReadyStep> steps) {
  for (const ArrayInfo* before = &info; !steps.empty();) {
    const auto refuse = [&](const ReadyStep& step, const Error& error) {
      throw stream::OverBudget(fmt::format("{}: {}: {}", before->name, step.name, error.what()));
    };
    try {
      if (steps[0].step.prepare) steps[0].step.prepare(input);
    } catch (const stream::OverBudget& error) {
      refuse(steps[0], error);
    }
    for (std::size_t count = count_shared(job, before->shape, steps);; --count) {
      const ReadyStep& last = steps[count - 1];
      const bool is_end = count == steps.size();
      Data output = is_end ? last.result : stored(job, last.step.output);
      if (output.store.write) output.writer = nullptr;
      try {
        run_together(job, *before, input, steps.first(count), output);
      } catch (const stream::OverBudget& error) {
        if (count > 1) continue;
        refuse(last, error);
      }
      input = std::move(output);
      before = &last.step.output;
      if (input.store.write && last.result.writer)
        job.on_first_device([&] { save(job, *before, input, *last.result.writer); });
      steps = steps.subspan(count);
      break;
    }
  }
}

}  // namespace clkit::cli
