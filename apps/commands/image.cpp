#include <algorithm>

#include "clean_settings.hpp"
#include "clkit/radio/imager.hpp"
#include "clkit/text.hpp"
#include "commands.hpp"
#include "observation.hpp"
#include "psf_file.hpp"

namespace clkit::cli {
namespace {

/// Such as "I", "IQUV" or "RR". A FITS axis needs even steps between their codes.
Polarisations to_polarisations(const std::string& text) {
  std::string word = upper_case(text);
  std::erase(word, ',');
  using enum io::Polarisation;
  for (const io::Polarisation hand : {rr, ll, xx, yy}) {
    if (word == io::to_string(hand)) return {hand};
  }
  Polarisations planes;
  std::string known;
  for (const io::Polarisation stokes : {i, q, u, v}) {
    if (word.find(io::to_string(stokes)) == word.npos) continue;
    planes.push_back(stokes);
    known += io::to_string(stokes);
  }
  if (word.empty() || word != known || word == "IQV" || word == "IUV")
    throw Error("'" + text +
                "' is not evenly spaced letters of IQUV, such as I, IV or QU, nor one of RR, LL, XX and YY");
  return planes;
}

void read_size(const std::string& text, SkyGrid& sky) {
  constexpr Index longest_side = 16384;  // The PSF may have twice this.
  const std::size_t cross = text.find_first_of("xX");
  sky.width = to_integer(text.substr(0, cross), 8, longest_side);
  sky.height = cross == text.npos ? sky.width : to_integer(text.substr(cross + 1), 8, longest_side);
}

Shape file_shape(const SkyGrid& sky) { return {sky.polarisations, 1, sky.height, sky.width}; }

/// Gives `to` an array whose rows `fetch(first_row, pixels)` supplies with east to the right.
template <class T>
void save_rows(const SkyGrid& sky, const Data& to, const std::function<void(Index, std::span<T>)>& fetch) {
  if (!to.writer && !to.store.write) return;
  const Index rows = sky.polarisations * sky.height;
  std::vector<T> pixels;
  for (Index first = 0, count = 0; first < rows; first += count) {
    count = std::min(rows - first, ceil_div(Index{1} << 18, sky.width));
    pixels.resize(count * sky.width);
    fetch(first, pixels);
    reverse_rows<T>(pixels, sky.width);
    to.sink<T>()(first * sky.width, pixels);
  }
}

class ImageCommand final : public StepCommand {
  [[nodiscard]] const char* own_input() const override { return "Calibrated visibilities, as UVFITS"; }

  void declare(Options& options) override {
    options
        .add("--size", "N|WxH", "The image's side, or its width and height, in pixels",
             [this](const std::string& text) { read_size(text, sky_); })
        .required();
    options
        .add("--pixel", "P", "A pixel's side, such as 2arcsec or 0.2mas",
             [this](const std::string& text) { sky_.pixel_l = sky_.pixel_m = to_pixel(text); })
        .required();
    options
        .choice(
            "--weight", "Natural weights give the least noise, uniform ones the sharpest beam",
            options_.weighting,
            {{"natural", Weighting::natural}, {"uniform", Weighting::uniform}, {"briggs", Weighting::briggs}})
        .defaults_to("natural");
    options.add("--robust", "R", "For briggs, from about -2, like uniform, to 2, like natural (default: 0)",
                store(robustness_, to_finite));
    options
        .add("--stokes", "S", "Such as I, IV or IQUV, or one of RR, LL, XX and YY",
             store(planes_, to_polarisations))
        .defaults_to("I");
    observing_.declare(options);
    options.flag("--ignore-flag-table", "Image a file whose AIPS FG table has not been applied",
                 ignores_flag_table_);
    options
        .add("--major", "N", "The most major cycles, after each of which the residual is imaged afresh",
             store(options_.major_cycles,
                   [](const std::string& text) { return static_cast<int>(to_integer(text, 1, 10000)); }))
        .defaults_to("10");
    cleaning_.declare(options, "auto");
    options.add("--primary-beam", "FILE", "A power beam on the image's pixels, to divide by",
                store(power_path_));
    options.add("--psf-out", "FILE", "The dirty beam; with --patch full, of twice the image's size",
                store_output(psf_path_));
  }

  void check_usage() const override {
    if (robustness_ && options_.weighting != Weighting::briggs)
      throw UsageError("--robust goes with --weight briggs");
  }

  [[nodiscard]] std::vector<std::string> side_paths() const override {
    return {cleaning_.model_path, cleaning_.residual_path, psf_path_};
  }

  ArrayInfo open(Job& job, const std::string& path) override {
    observation_.emplace(job, path, observing_.source);
    observation_->file.check_gives(planes_);
    observing_.check_epsilon(job);
    sky_.polarisations = static_cast<int>(planes_.size());
    ArrayInfo image{path, file_shape(sky_), observation_->image_header(sky_, planes_)};
    const io::UvfitsInfo& info = observation_->file.info();
    if (info.has_flag_table && !ignores_flag_table_)
      image.refuse(
          "has flags in an AIPS FG table, which clkit does not apply; apply them with AIPS's SPLIT, or give "
          "--ignore-flag-table");
    if (cleaning_.is_threshold_in_jy && image.header.text("BUNIT") != "Jy/beam")
      image.refuse("its unit is not Jy, so give --threshold as a plain number");
    if (info.correlations.size() == 1 && info.correlations[0] != planes_[0])
      job.report().add_notice(
          path, fmt::format("taking {}, its only correlation, for I", io::to_string(info.correlations[0])));
    image.naming_errors([&] { check_clean(sky_.shape(), sky_.shape(), cleaning_.options); });
    return image;
  }

  Step plan(Job& job, const ArrayInfo& image) override {
    return job.in_precision([&]<class T>(T) { return plan_in<T>(job, image); });
  }

  template <class T>
  std::vector<T> read_power(Job& job, const ArrayInfo& image) const {
    if (power_path_.empty()) return {};
    io::Reader& reader = job.open_auxiliary(power_path_);
    const ArrayInfo power = array_info(reader);
    const Shape plane{sky_.height, sky_.width};
    if (without_leading_ones(power.shape) != plane)
      power.refuse(fmt::format("a primary beam must be one plane of shape {}, not {}", to_string(plane),
                               to_string(power.shape)));
    require_same_pixels(image, power);
    observation_->require_centre(power, 1);
    std::vector<T> pixels = read_whole<T>(reader);
    if (std::ranges::none_of(pixels, [](T pixel) { return pixel >= 0.1; }))
      power.refuse("is below 0.1 everywhere, but a primary beam is 1 at the pointing centre");
    // A measured or normalised beam may overshoot a little.
    if (std::ranges::any_of(pixels, [](T pixel) { return pixel > 1.5; }))
      power.refuse("rises above 1.5, but a primary beam peaks at 1; divide it by its peak");
    reverse_rows<T>(pixels, sky_.width);
    return pixels;
  }

  template <class T>
  Imager<T> make_imager(Job& job, const ArrayInfo& image, Index host_bytes) const {
    const io::Uvfits& file = observation_->file;
    const SampleSource<T> source{[&](Index row, auto uvw, auto values, auto weights) {
                                   file.read<T>(row, planes_, uvw, values, weights);
                                 },
                                 file.info().rows, file.info().samples_per_row, sky_.polarisations,
                                 reading_threads(job)};
    const SampleSurvey survey = survey_samples(source);
    if (survey.samples == 0 && planes_[0] == io::Polarisation::i && file.info().correlations.size() > 1) {
      image.refuse(
          "all data are flagged: no cross-correlation has a weight above 0 in both hands; if one hand is "
          "good, "
          "name it, as in --stokes RR");
    }
    image.naming_errors([&] { check_samples(survey, sky_); });
    const Index all = source.rows * source.samples_per_row;
    job.report().add({"samples", survey.samples});
    job.report().add_line(fmt::format("using {} of {} samples", survey.samples, all));

    ImagerOptions options = options_;
    options.robustness = robustness_.value_or(0);
    options.epsilon = observing_.epsilon;
    options.clean = cleaning_.options;
    options.limits = cleaning_.limits;
    options.most_components = cleaning_.limits.components;
    options.follows_noise = cleaning_.has_automatic_threshold;
    options.uses_whole_psf = cleaning_.uses_whole_psf;
    options.shortfall = [limits = stream::Limits{job.budget(), job.queue().device()}, host_bytes](
                            const MemoryUse& use, Index more) {
      return limits.shortfall({use.peak_bytes, use.largest_buffer_bytes, host_bytes + more});
    };
    options.progress = [&job](const std::string& pass, double share) {
      if (share == 0) job.progress().start(pass);
      job.progress().update(share, 0);
    };
    return image.naming_errors([&] { return Imager<T>{job.queue(), sky_, source, options, survey}; });
  }

  /// As the file has it. A dirty image can do without.
  template <class T>
  std::optional<RestoringBeam> choose_beam(Job& job, const ArrayInfo& image, const Imager<T>& imager) const
      try {
    if (cleaning_.beam) return cleaning_.restoring_beam<T>({}, {}, image.header);
    return RestoringBeam::of(
        mirrored(cleaning_.restoring_beam(imager.psf(), imager.psf_shape(), {}).in_pixels), image.header);
  } catch (const Error& error) {
    if (cleaning_.limits.components > 0) image.refuse(error.what());
    job.report().add_notice(image.name, fmt::format("the image has no beam cards: {}", error.what()));
    return std::nullopt;
  }

  static Covariance mirrored(const Covariance& beam) { return {beam.xx, -beam.xy, beam.yy}; }

  [[nodiscard]] SkyGrid saved_psf_sky() const {
    const Index factor = cleaning_.uses_whole_psf ? 2 : 1;
    return {factor * sky_.height, factor * sky_.width, sky_.pixel_l, sky_.pixel_m, sky_.polarisations};
  }

  // The headers hold the beam, so the PSF is made here.
  template <class T>
  Step plan_in(Job& job, const ArrayInfo& image) {
    struct Work {
      std::vector<T> power;
      std::optional<Imager<T>> imager;
    };
    const auto work = std::make_shared<Work>(Work{read_power<T>(job, image), {}});
    struct {
      RestoringBeam beam{{}, {.in_pixels = true}};
      bool has_beam = false;
    } found;
    job.work_together();
    job.on_first_device([&] {
      work->imager = make_imager<T>(job, image, std::ssize(work->power) * Index{sizeof(T)});
      if (const auto beam = choose_beam(job, image, *work->imager)) found = {*beam, true};
    });
    const auto bytes = std::as_writable_bytes(std::span(&found, 1));
    if (!job.leads()) std::ranges::fill(bytes, std::byte{});
    job.pool(bytes);
    if (found.has_beam) report_beam(job.report(), found.beam);

    const CleanHeaders headers = clean_headers(image.header, found.beam);
    const io::Header psf_header =
        clean_headers(observation_->image_header(saved_psf_sky(), planes_), found.beam).restored;
    return {.output = {image.name, image.shape, headers.restored},
            .more_outputs = {{cleaning_.model_path, headers.model},
                             {cleaning_.residual_path, headers.residual},
                             {.path = psf_path_, .header = psf_header, .shape = file_shape(saved_psf_sky())}},
            .whole = [=, this, &job](const Data&, const Data& to) {
              Imager<T> imager = *std::exchange(work->imager, std::nullopt);
              const SkyImages<T> images = image.naming_errors(
                  [&] { return imager(job.queue(), mirrored(found.beam.in_pixels), work->power); });
              save(job.queue(), imager, images, to);
              report(job, image, imager.facts(), images);
            }};
  }

  template <class T>
  void save(Queue& queue, const Imager<T>& imager, const SkyImages<T>& images, const Data& to) const {
    const auto save_image = [&](const View<T>& image, const Data& file) {
      const View<T> rows = image.reshaped({sky_.polarisations * sky_.height, sky_.width});
      save_rows<T>(sky_, file, [&](Index first, std::span<T> pixels) {
        queue.download(rows.sliced(0, first, std::ssize(pixels) / sky_.width), pixels);
      });
    };
    save_image(images.restored, to);
    save_image(images.model, {.writer = to.side_writers.at(0)});
    save_image(images.residual, {.writer = to.side_writers.at(1)});

    const SkyGrid saved = saved_psf_sky();
    const Shape whole = imager.psf_shape();
    save_rows<T>(saved, {.writer = to.side_writers.at(2)}, [&](Index row, std::span<T> pixels) {
      for (auto out = pixels.begin(); out != pixels.end(); out += saved.width, ++row) {
        const Index from =
            row / saved.height * whole[1] + row % saved.height + whole[1] / 2 - saved.height / 2;
        std::copy_n(&imager.psf()[from * whole[2] + whole[2] / 2 - saved.width / 2], saved.width, out);
      }
    });
  }

  template <class T>
  static void report(Job& job, const ArrayInfo& image, const ImagerFacts& facts, const SkyImages<T>& images) {
    Report& report = job.report();
    job.record({.passes = facts.reads, .blocks = facts.blocks * facts.reads, .peak_bytes = facts.peak_bytes});
    report.add({"w_planes", facts.gridding.planes});
    report.add({"expected_noise", facts.noise.rms});
    report.add({"noise_over_natural", facts.noise.normalised});
    report.add_line(
        fmt::format("the weights predict a noise of {:.3g}, {:.3g} times that of natural weighting",
                    facts.noise.rms, facts.noise.normalised));
    if (images.cycles.empty()) return;
    CleanAccount account;
    for (const CleanCycle& cycle : images.cycles) account.add(cycle);
    const double flux = total_flux(job.queue(), images.model[0]);
    const CleanCycle& last = images.cycles.back();
    report.add({"major_cycles", std::ssize(images.cycles) - 1});
    for (const Field& field : account.fields(flux, last.first_peak, last.noise)) report.add(field);
    report.add_line(account.line(flux, last.first_peak, last.noise));
    if (account.components() == 0) note_nothing_cleaned(report, image);
  }

  SkyGrid sky_;
  Polarisations planes_;
  ImagerOptions options_;
  std::optional<double> robustness_;
  ObservationSettings observing_;
  CleanSettings cleaning_;
  bool ignores_flag_table_ = false;
  std::string power_path_;
  std::string psf_path_;
  std::optional<Observation> observation_;
};

void declare_command(Options program) {
  add_step_command(
      program.command("image", "Make a cleaned image from an interferometer's visibilities",
                      "image m87.uvfits --size 512 --pixel 0.2mas -o m87.fits --preview m87.png"),
      std::make_shared<ImageCommand>());
}

const CommandEntry entry{400, declare_command};

}  // namespace
}  // namespace clkit::cli
