#include "beam_change.hpp"
#include "clkit/ops/gaussian_smoothing.hpp"
#include "commands.hpp"
#include "step.hpp"

namespace clkit::cli {
namespace {

void report_beam(Report& report, const std::string& name, const std::optional<io::BeamSize>& beam) {
  if (!beam) return;
  const double scale = beam->in_pixels ? 1 : 3600;
  report.add({name, Record{{"major", beam->major * scale},
                           {"minor", beam->minor * scale},
                           {"angle", beam->angle},
                           {"unit", std::string(beam->in_pixels ? "px" : "arcsec")}}});
}

void report_change(Report& report, const std::string& name, const BeamChange& change) {
  report_beam(report, "input_beam", change.before);
  report_beam(report, "kernel", change.kernel);
  report_beam(report, "beam", change.after);
  report.add({"gain", change.gain});
  if (change.undersampled)
    report.add_notice(name + ": the beam spans fewer than 2 pixels, so sharp features may ring");
}

class BeamCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("--kernel", "B",
                "Smooth with this Gaussian: MAJ[,MIN[,PA]] as FWHM, such as 3px or 9arcsec,6arcsec,30",
                store(request_.kernel, io::parse_beam));
    options.add("--target", "B", "Smooth until the beam is this", store(request_.target, io::parse_beam));
    options.add("--input-beam", "B", "The image's own beam (default: BMAJ, BMIN and BPA)",
                store(request_.input, io::parse_beam));
    options
        .choice("--edges", "What lies outside", smoothing_.edges,
                {{"zero", Edges::zero}, {"wrap", Edges::wrap}})
        .defaults_to("zero");
    declare_engine(options, smoothing_.engine);
  }

  void check_usage() const override {
    if (request_.kernel.has_value() == request_.target.has_value())
      throw UsageError("give either --kernel or --target");
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    if (input.rank() < 2) input.refuse("a beam needs two axes, but the shape is " + to_string(input.shape));
    const BeamChange change = input.naming_errors([&] { return plan_beam_change(input.header, request_); });
    report_change(job.report(), input.name, change);
    smoothing_.gain = change.gain;
    return {{input.name, input.shape, change.header},
            stream::same_axes(input.rank(), 2),
            planner_of<GaussianSmoothing>(job, change.covariance, smoothing_)};
  }

  BeamRequest request_;
  SmoothingOptions smoothing_;
};

}  // namespace

void add_beam(Options program) {
  add_step_command(program.command("beam", "Smooth with a Gaussian, keeping the beam cards and units right",
                                   "beam cube.fits --target common -o smooth.fits"),
                   std::make_shared<BeamCommand>());
}

}  // namespace clkit::cli
