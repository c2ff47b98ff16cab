#include <fmt/format.h>

#include "clkit/measure/tuner.hpp"
#include "clkit/runtime/tuning.hpp"
#include "commands.hpp"
#include "device_choice.hpp"
#include "job.hpp"
#include "measuring.hpp"

namespace clkit::cli {
namespace {

struct Settings {
  std::string device;
  measure::TuneOptions tune;
  bool show = false;
  bool reset = false;
  Report report;
};

double to_seconds(const std::string& text) {
  const double seconds = to_number(text);
  if (seconds <= 0) throw Error("'" + text + "' is not a positive number of seconds");
  return seconds;
}

void report_trials(Report& report, const measure::TuneResults& results) {
  std::vector<Record> records;
  for (const auto& [parameter, value, verdict, speedup, detail] : results.trials) {
    records.push_back({{"parameter", parameter}, {"value", Index{value}}, {"verdict", verdict}});
    if (speedup) records.back().push_back({"speedup", *speedup});
    if (!detail.empty()) records.back().push_back({"detail", detail});
    report.add_line(fmt::format("{:<24}{:>5}  {:>6}  {}{}{}", parameter, value,
                                speedup ? fmt::format("{:.2f}x", *speedup) : "", verdict,
                                detail.empty() ? "" : " on ", detail.substr(0, detail.find('\n'))));
  }
  report.add({"side", results.side});
  report.add({"trials", records});
  report.add({"finished", results.unfinished.empty()});
  if (!results.unfinished.empty()) {
    report.add_notice(
        fmt::format("the time ran out; to go on, use --only {}", fmt::join(results.unfinished, ",")));
  } else if (records.empty()) {
    report.add_notice("these parameters have no candidates on this device");
  }
}

void search(Settings& settings, const Device& device) {
  const auto keep = [&](const Tuning& tuning) { store_tuning(device, tuning); };
  keep(stored_tuning(device));  // Fails before the search if there is nowhere to keep its results.
  Progress progress;
  if (!settings.report.quiet) progress.enable();
  settings.tune.on_step = shown_on(progress, device.name);
  settings.tune.on_settled = keep;
  report_trials(settings.report, measure::tune(device, settings.tune));
}

void reset(const Device& device, const std::vector<std::string>& only) {
  Tuning tuning = stored_tuning(device);
  if (tuning.empty()) return;
  for (const std::string& name : measure::select_names(measure::parameter_names(), only)) tuning.erase(name);
  store_tuning(device, tuning);
}

void run(Settings& settings) {
  if (settings.show && settings.reset) throw UsageError("--show does not go with --reset");
  const std::vector<Device> devices = choose_devices({settings.device}, list_devices());
  const Device& device = devices[0];
  // Devices of one model share their tuning.
  if (std::ranges::count(devices, device.name, &Device::name) < std::ssize(devices))
    throw UsageError("tune works on one model of device at a time; name one with --device");
  Report& report = settings.report;
  report.add({"device", device.name});
  if (settings.reset) reset(device, settings.tune.only);
  if (!settings.reset && !settings.show) search(settings, device);

  const Tuning tuning = stored_tuning(device);
  report.add_line(device.name + (tuning.empty() ? " uses the defaults" : " uses, besides the defaults:"));
  Record values;
  for (const auto& [name, value] : tuning) {
    values.push_back({name, Index{value}});
    report.add_line(fmt::format("  {} = {}", name, value));
  }
  report.add({"tuning", values});
  report.print();
}

void declare_command(Options program) {
  Options options = program.command("tune", "Find and store the fastest kernel shapes for a device",
                                    "tune --only fft --time-limit 120");
  const auto settings = std::make_shared<Settings>();
  declare_only(options, "Only these parameters, or the families sweep, direct, clip or fft",
               settings->tune.only, measure::parameter_names());
  declare_size(options, settings->tune.side);
  options
      .add("--time-limit", "SECONDS", "Stop after this long, or inf",
           store(settings->tune.seconds, to_seconds))
      .defaults_to("240");
  options.flag("--show", "Show what is stored, and search nothing", settings->show);
  options.flag("--reset", "Go back to the defaults, and search nothing", settings->reset);
  declare_device_option(options, settings->device);
  declare_report_options(options, settings->report);
  options.on_run([=] { run(*settings); });
}

const CommandEntry entry{950, declare_command};

}  // namespace
}  // namespace clkit::cli
