#include <cmath>

#include "clip_settings.hpp"
#include "clkit/io/frames.hpp"
#include "clkit/io/wcs.hpp"
#include "clkit/stream/files.hpp"
#include "commands.hpp"
#include "summary.hpp"

namespace clkit::cli {
namespace {

/// The median of each frame's valid pixels. Frames that are too large for a block are taken one by one.
std::vector<double> frame_medians(Job& job, const stream::Port& input, io::Reader* mask,
                                  const SigmaClipOptions& clipping) {
  const Shape frame(input.shape.end() - 2, input.shape.end());
  const Index frames = element_count(input.shape) / element_count(frame);
  SigmaClipOptions options{.axis = 1,
                           .iterations = 0,
                           .combine = Average::median,
                           .dummies = clipping.dummies,
                           .masked = clipping.masked};
  const auto as_lanes = [](const Shape& block) { return Shape{block[0], block[1] * block[2]}; };
  stream::Operation operation{{frames},
                              stream::same_axes(1),
                              clip_planner(job, std::make_shared<SigmaClipOptions>(options), as_lanes)};
  if (mask) operation.more_inputs = {stream::mask_from(*mask).part(0, frame)};
  job.progress().start("medians");
  try {
    return job.in_precision([&]<class T>(T) {
      std::vector<T> medians(frames);
      job.stream_shared("--scale median", input.part(0, {frames, frame[0], frame[1]}), {&operation, 1},
                        {.shape = {frames},
                         .type = job.real_type(),
                         .write = stream::to_memory(std::as_writable_bytes(std::span(medians)))});
      job.pool(std::as_writable_bytes(std::span(medians)));
      return std::vector<double>(medians.begin(), medians.end());
    });
  } catch (const stream::OverBudget&) {
    options.axis.reset();
    std::vector<double> medians(frames);
    job.on_first_device([&] {
      for (Index n = 0; n < frames; ++n)
        medians[n] = summarize(job, input.part(n * element_count(frame), frame), mask, options).combined;
    });
    job.pool(std::as_writable_bytes(std::span(medians)));
    return medians;
  }
}

class StackCommand final : public StepCommand {
  void declare(Options& options) override {
    settings_.declare(options, {.sigma = "5", .center = "median", .spread = "mad"});
    options.add("--weights", "W,W,...", "One for each frame, or @FILE with one a line; 0 leaves a frame out",
                store_numbers(weights_));
    options
        .choice("--scale", "Whether to scale each frame to the median of the first", scales_,
                {{"none", false}, {"median", true}})
        .defaults_to("none");
  }

  void check_usage() const override {
    if (weights_.empty()) return;
    if (std::ranges::min(weights_) < 0 || std::ranges::max(weights_) == 0)
      throw UsageError("--weights: none may be negative, and one must be above 0");
    if (settings_.combine() != Average::mean) throw UsageError("--weights needs --combine mean");
  }

  [[nodiscard]] bool joins_inputs() const override { return true; }

  void survey(const ArrayInfo& file) override {
    if (file.rank() < 2) file.refuse("a frame needs two axes, but the shape is " + to_string(file.shape));
    file.naming_errors([&] { io::check_planes_are_frames(file.shape, file.header, true); });
    if (!first_file_) first_file_ = file;
    files_.push_back({file.name, element_count(file.planes())});
    for (const char* keyword : {"BUNIT", "BMAJ", "BMIN", "BPA"}) {
      const auto own = file.header.text(keyword);
      const auto first = first_file_->header.text(keyword);
      if (own && first && own != first) differences_.emplace_back(file.name, keyword);
    }
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    const Index frames = element_count(input.planes());
    if (frames < 2)
      input.refuse("a stack needs 2 frames or more, but the shape is " + to_string(input.shape));
    if (!first_file_)
      input.naming_errors([&] { io::check_planes_are_frames(input.shape, input.header, false); });
    if (!weights_.empty() && std::ssize(weights_) != frames)
      input.refuse(fmt::format("there are {} frames, but --weights gives {}", frames, weights_.size()));
    for (const double weight : weights_) job.check_representable("--weights", weight);
    for (const auto& [name, keyword] : differences_) {
      job.report().add_notice(
          name, fmt::format("{} differs from that of {}, which the result has", keyword, input.name));
    }
    job.report().add({"frames", frames});

    const auto options = std::make_shared<SigmaClipOptions>(settings_.options(input));
    options->axis = 0;
    options->weights = weights_;
    options->least_spread = input.count_size;
    Step step{describe_result(input)};
    step.axes.resize(step.output.rank() - 2);
    step.axes.insert(step.axes.end(), {{input.rank() - 2}, {input.rank() - 1}});
    step.plan = clip_planner(job, options, [frames](const Shape& block) {
      return Shape{frames, block.end()[-2], block.back()};
    });
    const ArrayInfo frame{input.name, {input.shape.end() - 2, input.shape.end()}, {}};
    io::Reader* const mask = settings_.open_mask(job, frame);
    if (mask && element_count(mask->info().shape) != element_count(frame.shape))
      array_info(*mask).refuse("a stack's mask needs the shape of a frame");
    if (mask) step.more_inputs = {{mask, true}};
    step.more_outputs = settings_.maps(step.output.header);
    if (scales_) {
      step.prepare = [=, this, &job, name = input.name](const Data& data) {
        use_medians(job, name, frame_medians(job, data.input_port(job), mask, *options), *options);
      };
    }
    return step;
  }

  /// Files of one frame each give a result like the first, with its axes of length 1.
  [[nodiscard]] ArrayInfo describe_result(const ArrayInfo& input) const {
    ArrayInfo result = first_file_.value_or(input);
    if (element_count(result.planes()) > 1) {
      for (; result.rank() > 2; result.shape.erase(result.shape.begin()))
        io::remove_axis(result.header, result.shape, 0);
    }
    result.count_size = 0;
    result.header.set_integer("NCOMBINE", element_count(input.planes()) - std::ranges::count(weights_, 0));
    return result;
  }

  void use_medians(Job& job, const std::string& name, const std::vector<double>& medians,
                   SigmaClipOptions& options) const {
    std::optional<double> reference;
    std::vector<Record> records;
    for (std::size_t n = 0; n < medians.size(); ++n) {
      const bool is_used = !std::isnan(medians[n]) && (weights_.empty() || weights_[n] > 0);
      if (is_used && medians[n] <= 0)
        throw Error(fmt::format("{}: its median is {:g}, and --scale median needs one above 0",
                                frame_name(name, static_cast<Index>(n)), medians[n]));
      if (is_used && !reference) reference = medians[n];
      options.scales.push_back(is_used ? reference.value_or(0) / medians[n] : 1);
      records.push_back({{"median", medians[n]}, {"scale", options.scales.back()}});
    }
    options.least_spread *= std::ranges::max(options.scales);
    job.report().add({"scaling", records});
  }

  [[nodiscard]] std::string frame_name(const std::string& whole, Index frame) const {
    for (const auto& [name, frames] : files_) {
      if (frame < frames) return frames == 1 ? name : fmt::format("{}, frame {}", name, frame);
      frame -= frames;
    }
    return fmt::format("{}, frame {}", whole, frame);
  }

  ClipSettings settings_;
  std::vector<double> weights_;
  bool scales_ = false;
  // Of many inputs:
  std::optional<ArrayInfo> first_file_;
  std::vector<std::pair<std::string, Index>> files_;              // with their numbers of frames
  std::vector<std::pair<std::string, const char*>> differences_;  // from the first file's cards
};

void declare_command(Options program) {
  add_step_command(program.command("stack", "Combine frames pixel by pixel, without the outliers",
                                   "stack flats/*.fits --scale median -o flat.fits --count-out count.fits"),
                   std::make_shared<StackCommand>());
}

const CommandEntry entry{100, declare_command};

}  // namespace
}  // namespace clkit::cli
