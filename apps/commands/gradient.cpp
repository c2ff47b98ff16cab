#include "clkit/ops/gradient.hpp"
#include "clkit/io/wcs.hpp"
#include "commands.hpp"
#include "step.hpp"

namespace clkit::cli {
namespace {

class GradientCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("--axes", "A[,A[,A]]", "The axis of each component (default: the last two)",
                store_axes(axes_));
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    input.check_axes(axes_);
    const int components = axes_.empty() ? std::min(input.rank(), 2) : static_cast<int>(axes_.size());
    Step step{{input.name, input.shape, input.header},
              stream::same_axes(input.rank()),
              planner_of<Gradient>(job, axes_)};
    for (int n = 0; n < components; ++n)
      step.axes[input.checked_axis(axes_.empty() ? -1 - n : axes_[n])].halo = 1;
    step.axes.emplace(step.axes.begin());
    step.output.shape.insert(step.output.shape.begin(), components);
    io::prepend_axis(step.output.header, input.shape);
    return step;
  }

  std::vector<int> axes_;
};

void declare_command(Options program) {
  add_step_command(
      program.command("gradient", "Forward differences, with the components along a new first axis",
                      "gradient image.fits -o field.fits"),
      std::make_shared<GradientCommand>());
}

const CommandEntry entry{170, declare_command};

}  // namespace
}  // namespace clkit::cli
