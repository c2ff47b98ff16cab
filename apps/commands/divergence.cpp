#include "clkit/io/wcs.hpp"
#include "clkit/ops/gradient.hpp"
#include "commands.hpp"
#include "step.hpp"

namespace clkit::cli {
namespace {

class DivergenceCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("--axes", "A[,A[,A]]", "The result's axis for each component (default: the last ones)",
                store_axes(axes_));
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    const Index components = input.shape.front();
    if (components > std::min(3, input.rank() - 1) || (!axes_.empty() && components != std::ssize(axes_))) {
      input.refuse(fmt::format("the first axis of shape {} must hold one component for each of {}",
                               to_string(input.shape),
                               axes_.empty() ? "up to 3 other axes" : "the axes given"));
    }
    ArrayInfo output{input.name, {input.shape.begin() + 1, input.shape.end()}, input.header};
    output.check_axes(axes_);
    io::remove_axis(output.header, input.shape, 0);
    std::vector<stream::AxisUse> uses = stream::same_axes(input.rank());
    uses.erase(uses.begin());
    for (int n = 0; n < components; ++n)
      uses[output.checked_axis(axes_.empty() ? -1 - n : axes_[n])].halo = 1;
    return {output, uses, planner_of<Divergence>(job, axes_)};
  }

  std::vector<int> axes_;
};

void declare_command(Options program) {
  add_step_command(
      program.command("divergence",
                      "Backward differences summed over the first axis: minus the gradient's adjoint",
                      "gradient image.fits then divergence -o laplacian.fits"),
      std::make_shared<DivergenceCommand>());
}

const CommandEntry entry{180, declare_command};

}  // namespace
}  // namespace clkit::cli
