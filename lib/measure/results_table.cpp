#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "measure/wording.hpp"

namespace clkit::measure {
namespace {

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

std::string row(const std::string& name, const std::string& cells) {
  std::string line = fmt::format("{:<17}{}", printable(name), cells);
  return line.erase(line.find_last_not_of(' ') + 1) + '\n';
}

std::string cell(std::string_view time, std::string_view rate, std::string_view share) {
  return fmt::format("  {:>10} {:>7} {:>8}", time, rate, share);
}

std::string time_of(const Measurement* measurement) {
  if (measurement == nullptr) return "-";
  return measurement->error.empty() ? format_seconds(measurement->seconds) : "failed";
}

std::string rows(const Results& results, std::vector<Measurement> DeviceResults::*list) {
  std::string text;
  for (const std::string& name : row_names(results, list)) {
    std::string cells;
    for (const DeviceResults& device : results) {
      const Measurement* found = device.find(name);
      const auto share =
          found != nullptr && list == &DeviceResults::kernels ? device.share_of_copy(*found) : std::nullopt;
      cells += cell(time_of(found), found != nullptr ? format_rate(*found) : "",
                    share ? fmt::format("{:.1f}%", 100 * *share) : "");
    }
    text += row(name, cells);
  }
  return text;
}

}  // namespace

std::string format_seconds(double seconds) {
  if (seconds < 1e-3) return three_digits(seconds * 1e6) + " us";
  return seconds < 1 ? three_digits(seconds * 1e3) + " ms" : three_digits(seconds) + " s";
}

std::string format_rate(const Measurement& measurement) {
  return measurement.bytes > 0 ? three_digits(measurement.gigabytes_per_second()) : "";
}

std::string device_letter(std::size_t place) {
  return (place < 26 ? "" : device_letter(place / 26 - 1)) + static_cast<char>('A' + place % 26);
}

std::string describe(const DeviceResults& device) {
  return fmt::format("{} ({}, driver {}), side {}, {}", printable(device.name), printable(device.kind),
                     printable(device.driver), device.side, device.tuning.empty() ? "untuned" : "tuned");
}

std::vector<std::string> row_names(const Results& results, std::vector<Measurement> DeviceResults::*list) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const DeviceResults& device : results) {
    for (const Measurement& measurement : device.*list) {
      if (seen.insert(measurement.name).second) names.push_back(measurement.name);
    }
  }
  return names;
}

std::string format_table(const Results& results) {
  std::string legend;
  std::string heading;
  std::string errors;
  for (std::size_t place = 0; place < results.size(); ++place) {
    const DeviceResults& device = results[place];
    const std::string letter = device_letter(place);
    legend += fmt::format("{}: {}\n", letter, describe(device));
    heading += cell(letter + ": time", "GB/s", "of copy");
    for (const auto* list : {&device.limits, &device.kernels}) {
      for (const Measurement& each : *list) {
        if (!each.error.empty())
          errors += fmt::format("{}: {} failed: {}\n", letter, printable(each.name), printable(each.error));
      }
    }
  }
  return fmt::format("{}\n{}{}\n{}{}{}", legend, row("", heading), rows(results, &DeviceResults::limits),
                     rows(results, &DeviceResults::kernels), errors.empty() ? "" : "\n", errors);
}

std::string format_changes(const Results& newer, const std::vector<Comparison>& comparisons) {
  const auto cells = [](const auto&... each) { return fmt::format("  {:>10} {:>10} {:>8}  {}", each...); };
  std::string text;
  for (const auto& [place, older, changes] : comparisons) {
    if (!older) {
      text += fmt::format("\n{} is not among the older results\n", device_letter(place));
      continue;
    }
    text += fmt::format("\n{} against {}\n", device_letter(place), describe(*older));
    text += row("", cells("before", "now", "speed", ""));
    for (const auto& [name, verdict, speedup] : changes) {
      text += row(name, cells(time_of(older->find(name)), time_of(newer.at(place).find(name)),
                              speedup ? three_digits(*speedup) + "x" : "", verdict == "same" ? "" : verdict));
    }
  }
  return text;
}

}  // namespace clkit::measure
