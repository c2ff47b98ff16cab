#include <fmt/format.h>

#include <filesystem>

#include "clkit/text.hpp"
#include "commands.hpp"
#include "device_choice.hpp"
#include "job.hpp"
#include "measuring.hpp"

namespace clkit::cli {
namespace {

struct Settings {
  std::string device;
  measure::BenchOptions bench;
  bool untuned = false;
  std::vector<std::string> saved;
  std::optional<std::string> older;
  std::vector<std::string> outputs;
  bool force = false;
  Report report;
};

bool has_extension(const std::string& path, std::string_view extension) {
  return lower_case(std::filesystem::path(path).extension().string()) == extension;
}

std::string to_output(const std::string& path) {
  if (has_extension(path, ".json") || has_extension(path, ".svg")) return path;
  throw Error("'" + path + "' does not end in .json or .svg");
}

measure::Results gather(Settings& settings) {
  measure::Results results;
  for (const std::string& path : settings.saved)
    std::ranges::move(measure::read_results(path), std::back_inserter(results));
  if (!settings.saved.empty()) return results;
  for (Device& device : devices_to_measure(settings.device)) {
    Progress progress;
    if (!settings.report.quiet) progress.enable();
    settings.bench.on_step = shown_on(progress, device.name);
    if (settings.untuned) device.tuning = Tuning{};
    results.push_back(measure::benchmark(device, settings.bench));
  }
  return results;
}

void require_no_failure(const measure::Results& results) {
  for (const measure::DeviceResults& device : results) {
    for (const auto* list : {&device.limits, &device.kernels}) {
      for (const measure::Measurement& each : *list) {
        if (!each.error.empty()) throw Error("some measurements failed; the results say which, and why");
      }
    }
  }
}

void run(Settings& settings) {
  const bool narrows =
      !settings.device.empty() || !settings.bench.only.empty() || settings.bench.side || settings.untuned;
  if (!settings.saved.empty() && narrows)
    throw UsageError("--from measures nothing, so it does not go with --device, --only, --size or --untuned");
  const measure::Results older = settings.older ? measure::read_results(*settings.older) : measure::Results{};
  std::list<io::OutputFile> files;
  for (const std::string& path : settings.outputs) {
    if (std::ranges::any_of(files, [&](const auto& file) { return resolved(file.path()) == resolved(path); }))
      throw UsageError(path + " is given twice");
    files.emplace_back(path, settings.force ? io::Existing::replace : io::Existing::refuse);
  }

  const measure::Results results = gather(settings);
  const auto changes = settings.older ? measure::compare(older, results) : std::vector<measure::Comparison>{};
  const std::string json = measure::format_json(results, changes);
  for (io::OutputFile& file : files)
    file.write(has_extension(file.path(), ".svg") ? measure::format_chart(results) : json);
  for (io::OutputFile& file : files) file.commit();
  fmt::print("{}", settings.report.json
                       ? json
                       : measure::format_table(results) + measure::format_changes(results, changes));
  if (settings.saved.empty()) require_no_failure(results);
}

void declare_command(Options program) {
  Options options = program.command("bench", "Measure each device's limits, and every kernel against them",
                                    "bench -o new.json -o chart.svg --compare old.json");
  const auto settings = std::make_shared<Settings>();
  options
      .add("-o,--output", "FILE", "Results as .json, or a chart as .svg; may be repeated",
           [=](const std::string& path) { settings->outputs.push_back(to_output(path)); })
      .repeatable();
  options.add("--compare", "OLD.json", "Show what has changed since these results",
              [=](const std::string& path) { settings->older = path; });
  options
      .add("--from", "FILE.json", "Show saved results instead of measuring; may be repeated",
           [=](const std::string& path) { settings->saved.push_back(path); })
      .repeatable();
  declare_only(options, "Only these kernels or families, such as clip or convolve.direct",
               settings->bench.only, measure::kernel_names());
  declare_size(options, settings->bench.side);
  options.flag("--untuned", "Ignore what `clkit tune` stored", settings->untuned);
  options.common().add("--device", "D[,D]",
                       "Indices, gpu, cpu or parts of names (default: CLKIT_DEVICE, else all)",
                       store(settings->device));
  options.common().flag("--force", "Replace outputs that exist", settings->force);
  declare_report_options(options, settings->report);
  options.on_run([=] { run(*settings); });
}

const CommandEntry entry{940, declare_command};

}  // namespace
}  // namespace clkit::cli
