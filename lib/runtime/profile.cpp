#include "clkit/runtime/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace clkit {

std::string format_profile(const std::vector<ProfileRow>& rows) {
  std::size_t width = 14;
  for (const ProfileRow& row : rows) width = std::max(width, row.label.size());
  const auto line = [width](const ProfileRow& row) {
    return fmt::format("{:<{}} {:>7} {:>11.3f} {:>11.2f} {:>9.1f}\n", row.label, width, row.calls,
                       row.device_ms, static_cast<double>(row.bytes) / 1e6, row.gigabytes_per_second());
  };

  std::string table = fmt::format("{:<{}} {:>7} {:>11} {:>11} {:>9}\n", "kernel or copy", width, "calls",
                                  "device ms", "MB moved", "GB/s");
  ProfileRow total{.label = "total"};
  for (const ProfileRow& row : rows) {
    table += line(row);
    total.calls += row.calls;
    total.device_ms += row.device_ms;
    total.bytes += row.bytes;
  }
  return table + line(total);
}

std::string format_trace(const std::vector<TraceSpan>& spans, const std::string& device_name) {
  using Json = nlohmann::json;
  Json events = Json::array();
  events.push_back({{"name", "process_name"}, {"ph", "M"}, {"pid", 1}, {"args", {{"name", device_name}}}});
  std::uint64_t origin = UINT64_MAX;
  for (const TraceSpan& span : spans) origin = std::min(origin, span.start_ns);
  for (const TraceSpan& span : spans) {
    events.push_back({{"name", span.label},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", static_cast<double>(span.start_ns - origin) / 1e3},
                      {"dur", static_cast<double>(span.end_ns - span.start_ns) / 1e3},
                      {"args", {{"bytes", span.bytes}}}});
  }
  return Json{{"traceEvents", events}}.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace clkit
