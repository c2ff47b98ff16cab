#include "clkit/ops/arithmetic.hpp"
#include "commands.hpp"
#include "step.hpp"

namespace clkit::cli {
namespace {

class ScaleCommand final : public StepCommand {
  void declare(Options& options) override {
    options
        .add("--by", "F[,F...]", "One factor, or one for each plane; or @FILE with one a line",
             [this](const std::string& text) {
               store_numbers(factors_)(text);
               is_for_each_plane_ = factors_.size() > 1 || text.starts_with('@');
             })
        .required();
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    const Index planes = element_count(input.planes());
    if (is_for_each_plane_ && std::ssize(factors_) != planes) {
      input.refuse(
          fmt::format("has {} plane{}, but --by gives {}", planes, planes > 1 ? "s" : "", factors_.size()));
    }
    for (const double factor : factors_) job.check_representable("--by", factor);
    const auto make = [this, all = input.planes()]<class T>(T, Queue& queue, const Shape&) {
      const View<T> factors = factors_.size() > 1
                                  ? queue.upload(std::vector<T>(factors_.begin(), factors_.end()), all)
                                  : Array<T>{};
      return [this, factors, scale = Scale<T>{queue}](Queue& on, const stream::Block& block) mutable {
        const View<T> array = block.input<T>();
        if (!factors) return scale(on, array, static_cast<T>(factors_[0]));
        View<T> own = factors;
        for (int axis = 0; axis < own.rank(); ++axis)
          own = own.sliced(axis, block.corner[axis], array.extent(axis));
        scale(on, array, own);
      };
    };
    ArrayInfo output = input;
    output.count_size *= std::max(std::ranges::max(factors_), -std::ranges::min(factors_));
    return {.output = output,
            .axes = stream::same_axes(input.rank()),
            .plan = planner(job, make),
            .in_place = true};
  }

  std::vector<double> factors_;
  bool is_for_each_plane_ = false;
};

void declare_command(Options program) {
  add_step_command(program.command("scale", "Multiply by one factor, or by one for each plane",
                                   "scale cube.fits --by 1,0.5,0.25 -o scaled.fits"),
                   std::make_shared<ScaleCommand>());
}

const CommandEntry entry{190, declare_command};

}  // namespace
}  // namespace clkit::cli
