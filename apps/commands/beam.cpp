#include <fmt/ranges.h>

#include "beam_change.hpp"
#include "commands.hpp"
#include "plane_smoothing.hpp"

namespace clkit::cli {
namespace {

void add_size(Record& record, const std::string& name, const std::optional<io::BeamSize>& beam) {
  if (beam) record.push_back({name, beam_record(*beam)});
}

Record record_of(const PlaneChange& plane) {
  Record record;
  add_size(record, "input_beam", plane.before);
  add_size(record, "kernel", plane.kernel);
  add_size(record, "beam", plane.after);
  record.push_back({"gain", plane.gain});
  return record;
}

void report_blanks(Report& report, const std::string& name, const Shape& blanks) {
  constexpr std::size_t most_shown = 12;
  report.add({"blank_planes", blanks});
  if (blanks.empty()) return;
  const std::size_t shown = std::min(blanks.size(), most_shown);
  report.add_notice(
      name, fmt::format("blanked for want of a beam: plane{} {}{}", blanks.size() > 1 ? "s" : "",
                        fmt::join(std::span(blanks).first(shown), ", "),
                        shown < blanks.size() ? fmt::format(" and {} more", blanks.size() - shown) : ""));
}

void report_change(Report& report, const std::string& name, const BeamChange& change, bool has_target) {
  constexpr std::array source_names{"table", "cards", "history"};
  if (change.source) report.add({"beam_source", std::string(source_names[static_cast<int>(*change.source)])});
  std::vector<Record> records;
  Shape blanks;
  PlaneChange any;
  for (const std::optional<PlaneChange>& plane : change.planes) {
    if (!plane) blanks.push_back(std::ssize(records));
    records.push_back(plane ? record_of(any = *plane) : Record{});
  }
  Record fields = records[0];
  if (records.size() > 1) {
    fields = {{"planes", records}};
    if (has_target) add_size(fields, "beam", any.after);
    report_blanks(report, name, blanks);
  }
  for (const Field& field : fields) report.add(field);
  if (change.source == io::BeamSource::history && any.before)
    report.add_notice(name, "using the last beam in HISTORY, " + io::to_string(*any.before));
  if (change.undersampled)
    report.add_notice(name, "the beam spans fewer than 2 pixels, so sharp features may ring");
}

class BeamCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("--kernel", "B",
                "Smooth with this Gaussian: MAJ[,MIN[,PA]] as FWHM, such as 3px or 9arcsec,6arcsec,30",
                store(request_.kernel, io::parse_beam));
    options.add("--target", "B|common",
                "Smooth until the beam is this, or the smallest that holds all inputs'",
                [this](const std::string& text) {
                  wants_common_ = text == "common";
                  if (!wants_common_) request_.target = io::parse_beam(text);
                });
    options.add("--input-beam", "B", "The image's own beam (default: a BEAMS table, else BMAJ, else HISTORY)",
                store(request_.input, io::parse_beam));
    options
        .choice("--edges", "What lies outside", smoothing_.edges,
                {{"zero", Edges::zero}, {"wrap", Edges::wrap}})
        .defaults_to("zero");
    declare_engine(options, smoothing_.engine);
  }

  void check_usage() const override {
    if (request_.kernel.has_value() == (request_.target || wants_common_))
      throw UsageError("give either --kernel or --target");
    if (wants_common_ && request_.input)
      throw UsageError("--target common needs the inputs' own beams, which --input-beam overrides");
  }

  [[nodiscard]] bool surveys() const override { return wants_common_; }

  void survey(const ArrayInfo& input) override {
    require_planes(input);
    const std::vector<Beam> own =
        input.naming_errors([&] { return beams_to_hold(input.header, input.shape); });
    all_beams_.insert(all_beams_.end(), own.begin(), own.end());
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    require_planes(input);
    if (wants_common_ && !request_.target) {
      const Beam common = common_beam(all_beams_);
      request_.target = {common.major, common.minor, common.angle_deg};
      job.report().add_notice("the common beam is " + io::to_string(*request_.target, 8));
    }
    const BeamChange change =
        input.naming_errors([&] { return plan_beam_change(input.header, input.shape, request_); });
    report_change(job.report(), input.name, change, request_.target.has_value());
    return {{input.name, input.shape, change.header},
            smoothing_axes(job, input.rank(), change.planes, smoothing_.edges),
            smoothing_planner(job, input.planes(), change.planes, smoothing_)};
  }

  static void require_planes(const ArrayInfo& input) {
    if (input.rank() < 2) input.refuse("a beam needs two axes, but the shape is " + to_string(input.shape));
  }

  BeamRequest request_;
  bool wants_common_ = false;
  std::vector<Beam> all_beams_;
  SmoothingOptions smoothing_;
};

void declare_command(Options program) {
  add_step_command(program.command("beam", "Smooth with a Gaussian, keeping the beam cards and units right",
                                   "beam cube.fits --target common -o smooth.fits"),
                   std::make_shared<BeamCommand>());
}

const CommandEntry entry{120, declare_command};

}  // namespace
}  // namespace clkit::cli
