#include "clkit/ops/arithmetic.hpp"
#include "commands.hpp"
#include "step.hpp"

namespace clkit::cli {
namespace {

class AddCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("TERM", "FILE", "An array with the shape of IN, or of its last axes", store(term_path_))
        .required();
    options.add("--weight", "W", "The factor on TERM; -1 subtracts it", store(weight_, to_finite))
        .defaults_to("1");
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    io::Reader& reader = job.open_input(term_path_);
    const ArrayInfo term = array_info(reader);
    if (term.is_complex) term.refuse("holds complex values, and add needs real ones");
    if (!ends_with(input.shape, without_leading_ones(term.shape))) {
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
    const auto make = [this]<class T>(T, Queue& queue, const Shape& shape) {
      return [this, shape, add = Add<T>{queue}](Queue& on, const stream::Block& block) mutable {
        add(on, block.input<T>(), block.input<T>(1).broadcast(shape), static_cast<T>(weight_));
      };
    };
    return {.output = input,
            .axes = stream::same_axes(input.rank()),
            .plan = planner(job, make),
            .in_place = true,
            .more_inputs = {{&reader}}};
  }

  std::string term_path_;
  double weight_ = 0;
};

void declare_command(Options program) {
  add_step_command(program.command("add", "Add two arrays: IN + W * TERM",
                                   "add lights/*.fits dark.fits --weight -1 -o calibrated/"),
                   std::make_shared<AddCommand>());
}

const CommandEntry entry{200, declare_command};

}  // namespace
}  // namespace clkit::cli
