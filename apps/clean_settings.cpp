#include "clean_settings.hpp"

#include <algorithm>

#include "beam_change.hpp"
#include "clkit/io/flux_unit.hpp"
#include "clkit/io/wcs.hpp"
#include "clkit/text.hpp"

namespace clkit::cli {
namespace {

void read_threshold(const std::string& text, CleanSettings& settings) {
  const std::size_t end = text.find_last_of("0123456789.") + 1;
  std::string unit = text.substr(std::min(text.find_first_not_of(' ', end), text.size()));
  if (lower_case(unit).ends_with("jy/beam")) unit.resize(unit.rfind('/'));
  const bool is_relative = lower_case(unit) == "sigma";
  const std::optional<double> scale = is_relative || unit.empty() ? 1 : io::janskys_in(unit);
  double level = -1;
  try {
    if (scale) level = to_finite(text.substr(0, end)) * *scale;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): refused below, with the forms that are taken.
  }
  if (level < 0) throw Error("'" + text + "' is not a level such as 0.002, 2mJy or 3sigma");
  settings.limits.sigmas = is_relative ? level : 0;
  settings.limits.threshold = is_relative ? 0 : level;
  settings.has_automatic_threshold = false;
  settings.is_threshold_in_jy = !is_relative && !unit.empty();
}

double to_gain(const std::string& text) {
  const double gain = to_number(text);
  if (gain <= 0 || gain > 1) throw Error("'" + text + "' is not above 0 and at most 1");
  return gain;
}

double to_border(const std::string& text) {
  const double border = to_number(text);
  if (border < 0 || border >= 0.5)
    throw Error("'" + text + "' is not a fraction of the side, from 0 to below 0.5");
  return border;
}

std::string model_unit(std::string unit) {
  if (io::brightness_of(unit) != io::Brightness::per_beam) return unit + " beam/pixel";
  const std::string lower = lower_case(unit);
  for (const std::string_view word : {"beam", "bm", "b"}) {
    if (const std::size_t start = lower.rfind(word); start != lower.npos)
      return unit.replace(start, word.size(), unit[start] == 'B' ? "PIXEL" : "pixel");
  }
  return unit;
}

struct StopWords {
  const char* name;
  const char* phrase;
};

StopWords words_for(CleanStop stop) {
  if (stop == CleanStop::threshold) return {"threshold", "at the threshold"};
  if (stop == CleanStop::component_limit) return {"iters", "at --iters"};
  return {"major", "at the end of the last major cycle"};
}

}  // namespace

RestoringBeam RestoringBeam::of(const Covariance& in_pixels, const io::Header& image) {
  const std::optional<PixelMatrix> sky = io::pixel_matrix(image);
  const Beam beam = beam_on_sky(in_pixels, sky.value_or(unit_pixels));
  return {in_pixels, {beam.major, beam.minor, beam.angle_deg, !sky}};
}

void CleanSettings::declare(Options& command, const char* default_patch) {
  command.add("--gain", "G", "The share of each peak to take", store(options.gain, to_gain))
      .defaults_to("0.1");
  command.add("--iters", "N", "The most components to take (default: 10000)",
              [this](const std::string& text) {
                limits.components = to_integer(text, 0, 1'000'000'000);
                if (std::exchange(has_automatic_threshold, false)) limits.sigmas = 0;
              });
  command.add(
      "--threshold", "T",
      "Stop below this peak: in the image's unit, or such as 2mJy or 3sigma (default: 0 with --iters, "
      "else near the noise)",
      [this](const std::string& text) { read_threshold(text, *this); });
  command
      .add("--border", "F", "Seek no peaks within this fraction of the shorter side from an edge",
           store(options.border, to_border))
      .defaults_to("0.02");
  command
      .choice("--patch", "Subtract the PSF's bright middle, or all of it", uses_whole_psf,
              {{"auto", false}, {"full", true}})
      .defaults_to(default_patch);
  command
      .choice("--metric", "What makes a peak among several polarisations", options.metric,
              {{"sum-of-squares", PeakMetric::sum_of_squares}, {"first", PeakMetric::first_plane}})
      .defaults_to("sum-of-squares");
  command.add("--beam", "B", "The restoring beam: MAJ[,MIN[,PA]] as FWHM (default: a fit to the PSF)",
              store(beam, io::parse_beam));
  command.add("--model-out", "FILE", "The components, as an image", store_output(model_path));
  command.add("--residual-out", "FILE", "What CLEAN left", store_output(residual_path));
}

template <class T>
RestoringBeam CleanSettings::restoring_beam(std::span<const T> psf, const Shape& shape,
                                            const io::Header& header) const {
  if (!beam) {
    Covariance fit;
    try {
      fit = fit_beam(psf, shape);
    } catch (const Error& error) {
      throw Error(fmt::format("{}; image with smaller pixels, or give --beam", error.what()));
    }
    return RestoringBeam::of(fit, header);
  }
  const Beam given{beam->major, beam->minor, beam->angle};
  if (beam->in_pixels) return RestoringBeam::of(given.in_pixels(unit_pixels), header);
  const std::optional<PixelMatrix> sky = io::pixel_matrix(header);
  if (!sky) throw Error("the image has no scale on the sky, so give --beam in px");
  return {given.in_pixels(*sky), *beam};
}

template RestoringBeam CleanSettings::restoring_beam(std::span<const float>, const Shape&,
                                                     const io::Header&) const;
template RestoringBeam CleanSettings::restoring_beam(std::span<const double>, const Shape&,
                                                     const io::Header&) const;

CleanHeaders clean_headers(const io::Header& dirty, const RestoringBeam& beam) {
  io::Header header = dirty;
  io::erase_beams(header);
  std::string unit = header.text("BUNIT").value_or("");
  if (unit.empty()) header.set_text("BUNIT", unit = "Jy/beam");
  io::Header model = header;
  model.set_text("BUNIT", model_unit(unit));
  if (!beam.size.in_pixels) io::set_header_beam(header, beam.size);
  return {header, model, header};
}

void CleanAccount::add(const CleanCycle& cycle) {
  if (cycle.stop == CleanStop::divergence) {
    throw Error(
        fmt::format("CLEAN diverged: the peak grew from {:.3g} after {} components to {:.3g} after {}; check "
                    "that the PSF "
                    "belongs to this image and is twice its size, or stop sooner with --threshold or --iters",
                    cycle.lowest_peak, components_ + cycle.components_at_lowest, cycle.last_peak,
                    components_ + cycle.components));
  }
  components_ += cycle.components;
  last_ = cycle;
}

Record CleanAccount::fields(double flux, double peak, double noise) const {
  return {{"components", components_},    {"flux", flux},
          {"peak_residual", peak},        {"noise", noise},
          {"threshold", last_.threshold}, {"stop", std::string(words_for(last_.stop).name)}};
}

std::string CleanAccount::line(double flux, double peak, double noise) const {
  return fmt::format("{} components with flux {:.4g}; residual peak {:.3g}, noise {:.3g}; stopped {}",
                     components_, flux, peak, noise, words_for(last_.stop).phrase);
}

void note_nothing_cleaned(Report& report, const ArrayInfo& image) {
  report.add_notice(image.name, "no peak is above the threshold; a lower --threshold cleans deeper");
}

void report_beam(Report& report, const RestoringBeam& beam) {
  report.add({"beam", beam_record(beam.size)});
  report.add_line("beam " + io::to_string(beam.size, 4));
}

}  // namespace clkit::cli
