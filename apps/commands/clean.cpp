#include <algorithm>

#include "clean_settings.hpp"
#include "clkit/io/flux_unit.hpp"
#include "clkit/radio/clean_stages.hpp"
#include "clkit/radio/psf_match.hpp"
#include "clkit/radio/restore.hpp"
#include "clkit/text.hpp"
#include "commands.hpp"
#include "psf_file.hpp"

namespace clkit::cli {
namespace {

/// Polarisations are cleaned together, and all other planes, the channels, each on their own.
class Channels {
 public:
  explicit Channels(const ArrayInfo& image) : planes_(element_count(image.planes())) {
    for (int axis = 0; axis < image.rank() - 2; ++axis) {
      const std::string type = image.header.text(fmt::format("CTYPE{}", image.rank() - axis)).value_or("");
      if (upper_case(type) != "STOKES") continue;
      polarisations_ = image.shape[axis];
      stride_ = Layout::row_major(image.planes()).stride(axis);
    }
    if (image.rank() == 3 && !image.header.contains("CTYPE3") && planes_ <= 4) polarisations_ = planes_;
  }

  [[nodiscard]] Index count() const { return planes_ / polarisations_; }
  [[nodiscard]] Index polarisations() const { return polarisations_; }
  [[nodiscard]] Shape planes_of(Index channel) const {
    Shape planes(polarisations_);
    for (Index n = 0; n < polarisations_; ++n)
      planes[n] = (channel / stride_ * polarisations_ + n) * stride_ + channel % stride_;
    return planes;
  }

 private:
  Index planes_;
  Index polarisations_ = 1;
  Index stride_ = 1;
};

/// All that is known before a device is.
struct CleanJob {
  ArrayInfo image;
  Channels channels;
  PsfFile psf;
  CleanSettings settings;
  bool trusts_psf = false;
  RestoringBeam beam = {};

  [[nodiscard]] Shape channel_shape() const {
    return {channels.polarisations(), image.shape.end()[-2], image.shape.back()};
  }
  [[nodiscard]] Shape psf_shape() const {
    return {channels.polarisations(), psf.plane_shape()[0], psf.plane_shape()[1]};
  }
  [[nodiscard]] Shape psf_planes(Index channel) const {
    Shape planes = channels.planes_of(channel);
    for (Index& plane : planes) plane = psf.plane_for(plane);
    return planes;
  }
};

/// The fit, or for a cube the smallest beam that holds each channel's.
RestoringBeam choose_beam(const CleanJob& work) {
  if (work.settings.beam) {
    return work.image.naming_errors(
        [&] { return work.settings.restoring_beam<float>({}, {}, work.image.header); });
  }
  std::set<Index> planes;
  for (Index channel = 0; channel < work.channels.count(); ++channel)
    planes.insert(work.psf_planes(channel)[0]);
  std::vector<Beam> beams;
  for (const Index plane : planes) {
    std::vector<float> values;
    if (!work.psf.read(plane, values)) continue;
    const io::BeamSize fit = work.psf.info().naming_errors(
        [&] { return work.settings.restoring_beam<float>(values, work.psf.plane_shape(), {}).size; });
    beams.push_back({fit.major, fit.minor, fit.angle});
  }
  if (beams.empty()) work.psf.info().refuse("the PSF's first polarisation is blank");
  return RestoringBeam::of(common_beam(beams).in_pixels(unit_pixels), work.image.header);
}

double units_in_a_jansky(const ArrayInfo& image) {
  const std::string unit = image.header.text("BUNIT").value_or("");
  if (unit.empty()) return 1;
  const std::size_t start = lower_case(unit).find("jy");
  // In a header, MJY may be the megajansky.
  const auto janskys = start == unit.npos ? std::nullopt : io::janskys_in(unit.substr(0, start) + "Jy");
  if (janskys) return 1 / *janskys;
  image.refuse(fmt::format("its unit is {}, so give --threshold as a plain number in that unit", unit));
}

template <class T>
class ChannelCleaner {
 public:
  ChannelCleaner(Queue& queue, const CleanJob& work)
      : work_(work),
        residual_(queue.context(), work.channel_shape()),
        model_(queue.context(), work.channel_shape()),
        restored_(queue.context(), work.channel_shape()),
        restore_(queue, work.channel_shape(), work.beam.in_pixels) {}

  static stream::Need need(const Context& context, const CleanJob& work) {
    stream::Need need = stream::measure(context, [&](Queue& queue) {
      ChannelCleaner cleaner{queue, work};
      const Array<T> psf{queue.context(), work.psf_shape()};
      Clean<T>{queue, work.channel_shape(), psf, work.settings.options}.noise(queue, cleaner.residual_);
    });
    need.host_bytes += element_count(work.psf_shape()) * Index{sizeof(T)};
    if (!work.trusts_psf) need.host_bytes += foreign_signal_bytes;
    return need;
  }

  /// Returns the channel's fields for the report, and its line.
  std::pair<Record, std::string> run(Queue& queue, Index channel, const Data& from, const Data& to) {
    const Shape planes = work_.channels.planes_of(channel);
    const Index pixels = residual_[0].size();
    for (Index n = 0; n < std::ssize(planes); ++n) {
      queue.upload_blocks(residual_[n], [&](Index first, std::span<T> values) {
        from.source<T>()(planes[n] * pixels + first, values);
      });
    }
    queue.upload_blocks(model_, [](Index, std::span<T> values) { std::ranges::fill(values, 0); });

    plan_for(queue, work_.psf_planes(channel));
    CleanAccount account;
    if (clean_)
      work_.image.naming_errors([&] {
        CleanStages stages{work_.settings.has_automatic_threshold};
        account.add(stages(work_.settings.limits, [&](const CleanLimits& limits) {
          return (*clean_)(queue, residual_, model_, limits);
        }));
      });
    restore_(queue, model_, residual_, restored_);

    const auto save = [&](const View<T>& result, const Data& file) {
      for (Index n = 0; n < std::ssize(planes) && (file.writer || file.store.write); ++n) {
        queue.download_blocks(result[n], [&](Index first, std::span<const T> values) {
          file.sink<T>()(planes[n] * pixels + first, values);
        });
      }
    };
    save(restored_, to);
    save(model_, {.writer = to.side_writers.at(0)});
    save(residual_, {.writer = to.side_writers.at(1)});
    if (!clean_)
      return {{{"components", Index{0}}, {"stop", std::string("blank")}}, "not cleaned: its PSF is blank"};

    const double flux = total_flux(queue, model_[0]);
    const std::optional<CleanPeak<T>> peak = clean_->find_peak(queue, residual_);
    if (!peak && work_.channels.count() == 1) work_.image.refuse("no pixel inside the border is finite");
    const double amplitude = peak ? peak->amplitude : NAN;
    const double noise = clean_->noise(queue, residual_);
    is_untouched_ = is_untouched_ && account.components() == 0;
    return {account.fields(flux, amplitude, noise), account.line(flux, amplitude, noise)};
  }

  [[nodiscard]] bool is_untouched() const { return is_untouched_; }

 private:
  void plan_for(Queue& queue, const Shape& psf_planes) {
    if (std::exchange(psf_planes_, psf_planes) == psf_planes) return;
    clean_.reset();
    const Shape shape = work_.psf_shape();
    std::vector<T> values;
    values.reserve(element_count(shape));
    for (const Index plane : psf_planes) {
      if (work_.psf.read(plane, values)) continue;
      if (plane == psf_planes[0]) return;
      // Imagers may leave the PSF of the other polarisations blank, since it is that of the first.
      const Index pixels = element_count(work_.psf.plane_shape());
      std::copy_n(values.begin(), pixels, values.end() - pixels);
    }
    const View<const T> psf = queue.upload(values, shape);
    clean_.emplace(queue, residual_.shape(), psf_patch(psf, work_.settings.patch<T>(values, shape)),
                   work_.settings.options);
    if (!work_.trusts_psf && !std::exchange(has_checked_psf_, true)) check_psf(queue, psf[0]);
  }

  // With another image's PSF, CLEAN more often stalls than diverges, and takes the sidelobes for noise.
  void check_psf(Queue& queue, const View<const T>& psf) {
    const ForeignSignal foreign = foreign_signal<T>(queue, residual_[0], psf);
    const std::optional<CleanPeak<T>> peak = clean_->find_peak(queue, residual_);
    if (!peak || !foreign.rules_out_psf(peak->amplitude)) return;
    work_.psf.info().refuse(fmt::format(
        "this PSF does not belong to {}, which holds a signal of {:.2g} rms on baselines that the PSF lacks, "
        "so CLEAN would have stalled or diverged; make both from the same data, weights and pixels, or give "
        "--trust-psf",
        work_.image.name, foreign.rms));
  }

  const CleanJob& work_;
  Array<T> residual_;
  Array<T> model_;
  Array<T> restored_;
  Restore<T> restore_;
  Shape psf_planes_;
  std::optional<Clean<T>> clean_;
  bool is_untouched_ = true;
  bool has_checked_psf_ = false;
};

template <class T>
void clean_channels(Job& job, const CleanJob& work, const Data& from, const Data& to) {
  Queue& queue = job.queue();
  const stream::Need need = ChannelCleaner<T>::need(queue.context(), work);
  const std::string shortfall = stream::Limits{job.budget(), queue.device()}.shortfall(need);
  if (!shortfall.empty()) throw stream::OverBudget("one channel " + shortfall);
  job.record({.passes = 1, .blocks = work.channels.count(), .peak_bytes = need.bytes()});

  Report& report = job.report();
  report_beam(report, work.beam);
  ChannelCleaner<T> cleaner{queue, work};
  std::vector<Record> records;
  for (Index channel = 0; channel < work.channels.count(); ++channel) {
    const auto [fields, line] = cleaner.run(queue, channel, from, to);
    records.push_back(fields);
    report.add_line(work.channels.count() > 1 ? fmt::format("channel {}: {}", channel, line) : line);
  }
  for (const Field& field : records.size() > 1 ? Record{{"channels", records}} : records[0])
    report.add(field);
  if (cleaner.is_untouched() && work.settings.limits.components > 0) note_nothing_cleaned(report, work.image);
}

class CleanCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("PSF", "FILE", "The dirty beam, on the image's pixels; best twice its size", store(psf_path_))
        .required();
    settings_.declare(options, "full");
    options.flag("--trust-psf", "Clean even if the PSF does not seem to belong to the image", trusts_psf_);
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    if (input.rank() < 2) input.refuse("an image needs two axes, but the shape is " + to_string(input.shape));
    CleanJob work{input, Channels{input}, PsfFile{job, psf_path_, input}, settings_, trusts_psf_};
    input.naming_errors([&] { check_clean(work.channel_shape(), work.psf_shape(), settings_.options); });
    if (settings_.is_threshold_in_jy) work.settings.limits.threshold *= units_in_a_jansky(input);
    work.beam = choose_beam(work);
    const CleanHeaders headers = clean_headers(input.header, work.beam);
    return {
        .output = {input.name, input.shape, headers.restored},
        .more_outputs = {{settings_.model_path, headers.model}, {settings_.residual_path, headers.residual}},
        .whole = [work, &job](const Data& from, const Data& to) {
          job.in_precision([&]<class T>(T) { clean_channels<T>(job, work, from, to); });
        }};
  }

  std::string psf_path_;
  CleanSettings settings_;
  bool trusts_psf_ = false;
};

void declare_command(Options program) {
  add_step_command(program.command("clean", "Deconvolve a dirty radio image by CLEAN, and restore it",
                                   "clean dirty.fits psf.fits --threshold 3sigma -o restored.fits"),
                   std::make_shared<CleanCommand>());
}

const CommandEntry entry{410, declare_command};

}  // namespace
}  // namespace clkit::cli
