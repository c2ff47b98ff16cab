#include "clkit/stream/spectrogram.hpp"

#include <cmath>
#include <map>

#include "axis_cards.hpp"
#include "clkit/io/linear_axes.hpp"
#include "commands.hpp"
#include "fourier_step.hpp"
#include "number_list.hpp"

namespace clkit::cli {
namespace {

/// One of the result's last two axes.
struct Scale {
  std::string name;
  std::string unit;
  Index count;
  double first;
  double step;

  void write(io::Header& header, int n, const char* type, const char* fits_unit) const {
    io::set_axis(header, n, {type, fits_unit, first, step});
  }

  void tell(Report& report, const char* items) const {
    report.add({name, Record{{"count", count}, {"first", first}, {"step", step}, {"unit", unit}}});
    report.add_line(
        fmt::format("{:<12}{} {} from {:.9g} {}, every {:.9g}", name, count, items, first, unit, step));
  }
};

/// When an input's samples were taken, in seconds.
struct Clock {
  std::optional<double> rate;
  double start = 0;
};

Clock clock_of(const ArrayInfo& input, int axis) {
  const int n = input.rank() - axis;
  io::Header own;
  copy_axis(input.header, n, own, 1);
  const bool has_step =
      input.header.contains(fmt::format("CDELT{}", n)) || input.header.contains(fmt::format("CD{0}_{0}", n));
  const double step = own.number("CDELT1").value_or(0);
  if (own.text("CTYPE1") != "TIME" || own.text("CUNIT1").value_or("s") != "s" || !has_step || step <= 0)
    return {};
  // 1 / (1 / 44100.) need not be 44100.
  const double rate = 1 / std::round(1 / step) == step ? std::round(1 / step) : 1 / step;
  return {rate, own.number("CRVAL1").value_or(0) + (1 - own.number("CRPIX1").value_or(0)) * step};
}

std::string level_unit(SpectrogramScale scale, const std::string& signal_unit, bool has_rate) {
  if (scale != SpectrogramScale::psd) return scale == SpectrogramScale::db ? "dB" : signal_unit;
  return (signal_unit.empty() ? "" : "(" + signal_unit + ")**2 ") + (has_rate ? "Hz-1" : "pixel");
}

class SpectrogramCommand final : public StepCommand {
  void declare(Options& options) override {
    const auto at_least = [](Index least) {
      return [least](const std::string& text) { return to_integer(text, least, Index{1} << 48); };
    };
    options.add("--nfft", "N", "Samples in a frame", store(settings_.nfft, at_least(1))).defaults_to("256");
    options.add("--overlap", "N", "Samples that neighbouring frames share (default: half)",
                store(settings_.overlap, at_least(0)));
    options.add("--pad-to", "N", "Pad each frame with zeros to this length, for more bins",
                store(settings_.pad_to, at_least(1)));
    options
        .add("--window", "NAME|FILE",
             "hann, hamming, blackman, bartlett or rectangle; or an array file, or @FILE",
             [this](const std::string& text) { set_window(text); })
        .defaults_to("hann");
    options
        .choice("--scale", "psd is the one-sided power spectral density, and db is 10 log10 of that",
                settings_.scale,
                {{"amplitude", SpectrogramScale::amplitude},
                 {"psd", SpectrogramScale::psd},
                 {"db", SpectrogramScale::db}})
        .defaults_to("amplitude");
    options.add("--rate", "HZ", "Samples a second (default: the file's)", store(rate_, to_finite));
    options.add("--axis", "N", "The axis of time (default: the file's, else the last longer than 1)",
                store(axis_, to_axis));
  }

  void set_window(const std::string& text) {
    static const std::map<std::string, Taper> tapers{
        {"hann", Taper::hann},         {"hanning", Taper::hann},      {"hamming", Taper::hamming},
        {"blackman", Taper::blackman}, {"bartlett", Taper::bartlett}, {"rectangle", Taper::rectangle},
        {"boxcar", Taper::rectangle}};
    if (text.starts_with('@') || NumberList::names_array(text)) return weights_.set(text);
    const auto named =
        std::ranges::find_if(tapers, [&](const auto& each) { return same_word(each.first, text); });
    if (named == tapers.end())
      throw Error("'" + text +
                  "' is not hann, hamming, blackman, bartlett, rectangle, an array file or @FILE");
    settings_.taper = named->second;
  }

  void check_usage() const override try {
    SpectrogramOptions settings = settings_;
    settings.sample_rate = rate_.value_or(1);
    settings.validate();
  } catch (const Error& error) {
    throw UsageError(error.what());
  }

  [[nodiscard]] int time_axis(const ArrayInfo& input) const {
    if (axis_) return input.checked_axis(*axis_);
    int last_long = input.rank() - 1;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (input.shape[axis] == 1) continue;
      if (input.header.text(fmt::format("CTYPE{}", input.rank() - axis)) == "TIME") return axis;
      last_long = axis;
    }
    return last_long;
  }

  [[nodiscard]] Shape output_shape(const ArrayInfo& input, int axis, const SpectrogramOptions& settings) const
      try {
    return settings.output_shape(Layout::row_major(input.shape).moved(axis, -1).shape);
  } catch (const Error& error) {
    const bool may_be_other_axis = input.shape[axis] < settings.nfft &&
                                   std::ranges::max(input.shape) >= settings.nfft && !axis_ &&
                                   !input.header.contains("CTYPE1");
    input.refuse(error.what() + std::string(may_be_other_axis ? "; --axis names the axis of time" : ""));
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    const int axis = time_axis(input);
    const Clock clock = input.naming_errors([&] { return clock_of(input, axis); });
    const bool has_rate = rate_ || clock.rate;
    SpectrogramOptions settings = settings_;
    settings.weights = weights_.values(job);
    const double rate = settings.sample_rate = rate_.value_or(clock.rate.value_or(1));
    const Shape shape = output_shape(input, axis, settings);

    const Scale frequency{"frequency", has_rate ? "Hz" : "cycles/sample", settings.bins(), 0,
                          rate / static_cast<double>(settings.length())};
    const Scale time{"time", has_rate ? "s" : "samples", shape.back(),
                     clock.start + static_cast<double>(settings.nfft) / 2 / rate,
                     static_cast<double>(settings.hop()) / rate};
    const std::string unit = level_unit(settings.scale, input.header.text("BUNIT").value_or(""), has_rate);
    io::Header header = provenance(input.header);
    time.write(header, 1, has_rate ? "TIME" : "SAMPLE", has_rate ? "s" : "pixel");
    frequency.write(header, 2, has_rate ? "FREQ" : "CYCLES", has_rate ? "Hz" : "pixel-1");
    for (int other = input.rank() - 1, n = 3; other >= 0; --other) {
      if (other != axis)
        input.naming_errors([&] { copy_axis(input.header, input.rank() - other, header, n++); });
    }
    if (!unit.empty()) header.set_text("BUNIT", unit);

    return {.output = {input.name, shape, header}, .whole = [=, &job](const Data& from, const Data& to) {
              run_stream_job(job, from, to, shape, [&](Queue& queue, const auto&... rest) {
                return stream::spectrogram(queue, settings, axis, rest...);
              });
              frequency.tell(job.report(), "rows");
              time.tell(job.report(), "columns");
              if (has_rate) job.report().add({"sample_rate", rate});
              job.report().add({"unit", unit});
              if (!unit.empty()) job.report().add_line(fmt::format("{:<12}{}", "unit", unit));
            }};
  }

  SpectrogramOptions settings_;
  NumberList weights_;
  std::optional<double> rate_;
  std::optional<int> axis_;
};

void declare_command(Options program) {
  add_step_command(
      program.command("spectrogram", "The spectra of overlapping frames of a recording",
                      "spectrogram song.flac --nfft 1024 --scale db -o levels.fits --preview levels.png"),
      std::make_shared<SpectrogramCommand>());
}

const CommandEntry entry{300, declare_command};

}  // namespace
}  // namespace clkit::cli
