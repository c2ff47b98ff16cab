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

  Step plan(Job&, const ArrayInfo& input) override {
    input.check_axes(axes_);
    ArrayInfo output = input;
    output.shape.insert(output.shape.begin(), axes_.empty() ? std::min(input.rank(), 2) : std::ssize(axes_));
    io::prepend_axis(output.header, input.shape);
    return {output, [this]<class T>(Queue& queue, View<T> array) {
              return apply_plan(Gradient<T>{queue, array.shape(), axes_}, queue, array);
            }};
  }

  std::vector<int> axes_;
};

}  // namespace

void add_gradient(Options program) {
  add_step_command(
      program.command("gradient", "Forward differences, with the components along a new first axis"),
      std::make_shared<GradientCommand>());
}

}  // namespace clkit::cli
