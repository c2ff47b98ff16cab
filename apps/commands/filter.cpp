#include "clkit/io/wcs.hpp"
#include "clkit/stream/box.hpp"
#include "commands.hpp"
#include "fourier_step.hpp"

namespace clkit::cli {
namespace {

class FilterCommand final : public StepCommand {
  void declare(Options& options) override {
    declare_window(options, window_).required();
    const auto store_radii = [this](const std::string& text) {
      store_numbers(radii_)(text);
      std::ranges::for_each(radii_, require_radius);
    };
    options
        .add("--radius", "R[,R...]|@FILE", "In the unit of --box; several give a new first axis", store_radii)
        .required();
    lengths_.declare(options);
    declare_engine(options, engine_);
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    const stream::BoxJob box_job{lengths_.box_of(job, input), engine_};
    ArrayInfo output{input.name, input.shape, input.header};
    if (radii_.size() > 1) {
      input.naming_errors([&] { io::prepend_axis(output.header, input.shape); });
      output.shape.insert(output.shape.begin(), std::ssize(radii_));
    }
    note_stale_beam(job, input);
    return {.output = output, .whole = [this, box_job, output, &job](const Data& from, const Data& to) {
              run_stream_job(job, from, to, output.shape,
                             [&](Queue& queue, const stream::Port& field, const auto&... rest) {
                               try {
                                 return stream::filter(queue, box_job, window_, radii_,
                                                       field.part(0, box_job.box.shape), rest...);
                               } catch (const stream::NotFinite& error) {
                                 output.refuse(error.what());
                               }
                             });
            }};
  }

  Window window_ = Window::tophat;
  std::vector<double> radii_;
  BoxLengths lengths_;
  FftEngine engine_ = FftEngine::fused;
};

void declare_command(Options program) {
  add_step_command(
      program.command("filter", "Smooth a periodic box on one scale or many",
                      "filter density.npy --window tophat --radius 2,4,8 --box 300 -o smooth.npy"),
      std::make_shared<FilterCommand>());
}

const CommandEntry entry{150, declare_command};

}  // namespace
}  // namespace clkit::cli
