#include "clkit/ops/arithmetic.hpp"
#include "commands.hpp"
#include "step.hpp"

namespace clkit::cli {
namespace {

class AddCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("TERM", "FILE", "An array of the same shape", store(term_path_)).required();
    options.add("--weight", "W", "The factor on TERM; -1 subtracts it", store(weight_, to_finite))
        .defaults_to("1");
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    io::Reader& reader = job.open_input(term_path_);
    const ArrayInfo term = array_info(reader);
    if (term.shape != input.shape) {
      term.refuse(fmt::format("its shape {} differs from {} of {}", to_string(term.shape),
                              to_string(input.shape), input.name));
    }
    job.check_representable("--weight", weight_);
    const auto unit = input.header.text("BUNIT");
    const auto term_unit = term.header.text("BUNIT");
    if (unit && term_unit && unit != term_unit) {
      job.report().add_notice(
          fmt::format("{}: its unit '{}' is not converted to '{}'", term.name, *term_unit, *unit));
    }
    return {input, [this, &job, &reader]<class T>(Queue& queue, View<T> sum) {
              Add<T>{queue}(queue, sum, job.upload<T>(reader, sum.shape()), static_cast<T>(weight_));
              return sum;
            }};
  }

  std::string term_path_;
  double weight_ = 0;
};

}  // namespace

void add_add(Options program) {
  add_step_command(program.command("add", "Add two arrays: IN + W * TERM"), std::make_shared<AddCommand>());
}

}  // namespace clkit::cli
