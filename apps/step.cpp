#include "step.hpp"

#include <set>

namespace clkit::cli {
namespace {

struct Invocation {
  std::string input_path;
  std::string output_path;
  Job job;
};

void run_step(Job& job, io::Reader& input, const Step& step, const std::string& output_path) {
  io::Writer& writer =
      job.reserve_output(output_path, step.output.shape, job.real_type(), step.output.header);
  job.in_precision([&]<class T>(T) {
    const View<T> result = step.transform(job.queue(), View<T>(job.upload<T>(input, input.info().shape)));
    job.download(result, writer);
  });
  job.report().add({"output", output_path});
  job.report().add({"shape", step.output.shape});
}

void run(StepCommand& command, Invocation& invocation, const std::string& settings) {
  auto& [input_path, output_path, job] = invocation;
  command.check_usage();
  if (command.writes_array() == output_path.empty()) {
    throw UsageError(output_path.empty() ? "-o FILE is required"
                                         : "-o: with these options there is no array to write");
  }
  io::Reader& input = job.open_input(input_path);
  job.record_settings(settings);
  job.report().add({"input", input_path});
  if (command.writes_array()) {
    run_step(job, input, command.plan(job, array_info(input)), output_path);
  } else {
    command.summarize(job, input);
  }
  job.finish();
}

}  // namespace

int ArrayInfo::checked_axis(int axis) const {
  if (axis < -rank() || axis >= rank())
    refuse(fmt::format("shape {} has no axis {}", to_string(shape), axis));
  return normalize_axis(axis, rank());
}

void ArrayInfo::check_axes(const std::vector<int>& axes) const {
  std::set<int> seen;
  for (const int axis : axes) {
    if (!seen.insert(checked_axis(axis)).second) refuse(fmt::format("axis {} is given twice", axis));
  }
}

void ArrayInfo::refuse(const std::string& cause) const { throw Error(fmt::format("{}: {}", name, cause)); }

ArrayInfo array_info(const io::Reader& reader) {
  return {reader.info().path, reader.info().shape, reader.info().header};
}

Setter store_output(std::string& path) {
  return [&path](const std::string& text) {
    io::output_format(text);
    path = text;
  };
}

Setter store_axes(std::vector<int>& axes) {
  return [&axes](const std::string& text) {
    store_list(axes, to_axis)(text);
    if (axes.size() > 3) throw Error("at most 3 axes can be given");
  };
}

void add_step_command(Options options, const std::shared_ptr<StepCommand>& command) {
  const auto invocation = std::make_shared<Invocation>();
  options.add("IN", "FILE", "A FITS or .npy file", store(invocation->input_path)).required();
  command->declare(options);
  options.common().add("-o,--output", "FILE", "The result, as .fits or .npy",
                       store_output(invocation->output_path));
  invocation->job.declare_file_options(options);
  invocation->job.declare_device_options(options);
  options.on_run([=] { run(*command, *invocation, options.settings()); });
}

}  // namespace clkit::cli
