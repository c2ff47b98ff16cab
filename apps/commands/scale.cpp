#include "clkit/ops/arithmetic.hpp"
#include "commands.hpp"
#include "step.hpp"

namespace clkit::cli {
namespace {

class ScaleCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("--by", "F[,F...]", "One factor, or one for each plane", store_list(factors_, to_finite))
        .required();
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    const Index planes = element_count({input.shape.begin(), input.shape.end() - std::min(input.rank(), 2)});
    if (factors_.size() > 1 && std::ssize(factors_) != planes) {
      input.refuse(fmt::format("has {} plane{}, but --by gives {} factors", planes, planes > 1 ? "s" : "",
                               factors_.size()));
    }
    for (const double factor : factors_) job.check_representable("--by", factor);
    return {input, [this]<class T>(Queue& queue, View<T> array) {
              const std::vector<T> factors(factors_.begin(), factors_.end());
              Scale<T> scale{queue};
              if (factors.size() == 1) {
                scale(queue, array, factors[0]);
              } else {
                scale(queue, array, queue.upload(factors, {std::ssize(factors)}));
              }
              return array;
            }};
  }

  std::vector<double> factors_;
};

}  // namespace

void add_scale(Options program) {
  add_step_command(program.command("scale", "Multiply by one factor, or by one for each plane"),
                   std::make_shared<ScaleCommand>());
}

}  // namespace clkit::cli
