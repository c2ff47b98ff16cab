#include <fmt/format.h>

#include "commands.hpp"
#include "device_choice.hpp"
#include "job.hpp"

namespace clkit::cli {
namespace {

Record describe(const Device& device, bool chosen) {
  return {{"index", Index{device.index}},
          {"name", device.name},
          {"kind", std::string(to_string(device.kind))},
          {"chosen", chosen},
          {"platform", device.platform},
          {"vendor", device.vendor},
          {"version", device.version},
          {"driver", device.driver},
          {"fp64", device.has_fp64},
          {"compute_units", Index{device.compute_units}},
          {"max_group_size", Index{device.max_group_size}},
          {"memory_bytes", device.memory_bytes},
          {"max_buffer_bytes", device.max_buffer_bytes},
          {"local_memory_bytes", device.local_memory_bytes}};
}

void list(Report& report, const std::string& selector) {
  const std::vector<Device> devices = list_devices();
  const std::vector<Device> chosen = choose_devices({.selector = selector}, devices);
  std::vector<Record> records;
  for (const Device& device : devices) {
    const bool is_chosen = std::ranges::count(chosen, device.index, &Device::index) > 0;
    records.push_back(describe(device, is_chosen));
    report.add_line(fmt::format("{} {}  {}  {} ({}): {} compute units, {:.1f} GiB, {}", is_chosen ? '*' : ' ',
                                device.index, to_string(device.kind), device.name, device.platform,
                                device.compute_units, static_cast<double>(device.memory_bytes) / (1 << 30),
                                device.has_fp64 ? "single and double precision" : "single precision only"));
  }
  report.add({"devices", records});
  report.print();
}

void declare_command(Options program) {
  Options options = program.command("devices", "List the OpenCL devices; * marks those that would be used",
                                    "devices --json");
  const auto report = std::make_shared<Report>();
  const auto selector = std::make_shared<std::string>();
  declare_device_option(options, *selector);
  declare_report_options(options, *report);
  options.on_run([=] { list(*report, *selector); });
}

const CommandEntry entry{920, declare_command};

}  // namespace
}  // namespace clkit::cli
