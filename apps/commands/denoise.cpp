#include "clkit/stream/stencils.hpp"
#include "commands.hpp"
#include "fourier_step.hpp"

namespace clkit::cli {
namespace {

class DenoiseCommand final : public StepCommand {
  void declare(Options& options) override {
    const auto checked = [this](double& target) {
      return [this, &target](const std::string& text) {
        target = to_finite(text);
        settings_.validate();
      };
    };
    options
        .add("--weight", "W", "How much to smooth, in the data's unit; start near the noise's deviation",
             checked(settings_.weight))
        .required();
    options
        .add("--iters", "N", "The most iterates, of which the input is the first",
             [this](const std::string& text) {
               settings_.iterations =
                   static_cast<int>(to_integer(text, 1, TotalVariationOptions::most_iterations));
             })
        .defaults_to("200");
    options
        .add("--tol", "T", "A plane stops once a step changes its energy by less than this share; 0: never",
             checked(settings_.tolerance))
        .defaults_to("2e-4");
    options.flag("--volume", "Work on the last three axes together", is_volume_);
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    if (is_volume_ && input.rank() < 3)
      input.refuse(fmt::format("--volume needs three axes, but the shape is {}", to_string(input.shape)));
    if (is_volume_ && input.shape.end()[-3] == 1 && element_count(input.planes()) > 1) {
      job.report().add_notice(
          input.name,
          fmt::format("--volume takes the last three axes of shape {}, so each volume is one plane",
                      to_string(input.shape)));
    }
    note_mixed_channels(job, input);
    settings_.rank = is_volume_ ? 3 : 2;
    job.check_representable("--weight", settings_.weight);
    const auto operation = [=, this, &job] {
      return stream::denoising(input.shape, settings_, job.uses_double());
    };
    Step step{{input.name, input.shape, input.header}};
    step.axes = operation().axes;
    step.in_place = true;
    step.plan = [=](Queue& queue, const Shape& shape) -> stream::BlockFunction {
      return [input, run = operation().plan(queue, shape)](Queue& on, const stream::Block& block) {
        input.naming_errors([&] { run(on, block); });
      };
    };
    step.whole = [=, this, &job](const Data& from, const Data& to) {
      run_stream_job(job, from, to, input.shape, [&](Queue& queue, const auto&... rest) {
        return stream::denoise_in_tiles(queue, settings_, rest...);
      });
    };
    return step;
  }

  TotalVariationOptions settings_;
  bool is_volume_ = false;
};

void declare_command(Options program) {
  add_step_command(program.command("denoise", "Remove noise but keep edges, by total variation",
                                   "denoise image.fits --weight 0.1 -o smooth.fits"),
                   std::make_shared<DenoiseCommand>());
}

const CommandEntry entry{330, declare_command};

}  // namespace
}  // namespace clkit::cli
