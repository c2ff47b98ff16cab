#include <cmath>

#include "clip_settings.hpp"
#include "clkit/io/wcs.hpp"
#include "commands.hpp"
#include "summary.hpp"

namespace clkit::cli {
namespace {

class SigmaClipCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("--axis", "N", "Reduce this axis and write the result to -o (default: report on all values)",
                store(axis_, to_axis));
    settings_.declare(options, {.sigma = "3", .center = "mean", .spread = "std"});
  }

  void check_usage() const override {
    if (!axis_ && settings_.has_maps()) throw UsageError("--std-out and --count-out need --axis");
  }

  [[nodiscard]] Product product() const override { return axis_ ? Product::array : Product::report; }

  Step plan(Job& job, const ArrayInfo& input) override {
    io::Reader* const mask = settings_.open_mask(job, input);
    SigmaClipOptions options = settings_.options(input);
    if (!axis_) {
      return {.output = input, .whole = [=, &job](const Data& data, const Data&) {
                report(job, summarize(job, data.input_port(job), mask, options), options.combine);
              }};
    }
    const int axis = options.axis.emplace(input.checked_axis(*axis_));
    Step step{input, stream::same_axes(input.rank())};
    step.output.count_size = 0;
    if (input.rank() == 1) {  // a file has at least one axis
      step.output.shape = {1};
      step.axes = {{}};
    } else {
      step.output.shape.erase(step.output.shape.begin() + axis);
      step.axes.erase(step.axes.begin() + axis);
      io::remove_axis(step.output.header, input.shape, axis);
    }
    step.plan = clip_planner(job, std::make_shared<SigmaClipOptions>(options), std::identity{});
    if (mask) step.more_inputs = {{mask, true}};
    step.more_outputs = settings_.maps(step.output.header);
    return step;
  }

  static void report(Job& job, const Summary& summary, Average combine) {
    const auto text = [&](double value) {
      if (std::isnan(value)) return std::string("nan");  // whatever its sign
      return job.in_precision([&]<class T>(T) { return fmt::format("{}", static_cast<T>(value)); });
    };
    const std::string average = combine == Average::mean ? "mean" : "median";
    job.report().add({average, summary.combined});
    job.report().add({"std", summary.std});
    job.report().add({"count", summary.count});
    job.report().add_line(fmt::format("{:<7}{}\nstd    {}\ncount  {}", average, text(summary.combined),
                                      text(summary.std), summary.count));
  }

  std::optional<int> axis_;
  ClipSettings settings_;
};

void declare_command(Options program) {
  add_step_command(program.command("sigma-clip", "Mean and standard deviation without the outliers",
                                   "sigma-clip image.fits --sigma 2.5 --dummy -1"),
                   std::make_shared<SigmaClipCommand>());
}

const CommandEntry entry{110, declare_command};

}  // namespace
}  // namespace clkit::cli
