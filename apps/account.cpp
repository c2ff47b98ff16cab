#include "account.hpp"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

namespace clkit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuildCounts, compiled, loaded, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfileRow, label, calls, device_ms, bytes)
namespace stream {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Usage, passes, blocks, peak_bytes, scratch_file_bytes)
}  // namespace stream

namespace cli {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Account, device, device_index, machine, usage, peak_bytes_alone, builds,
                                   profile, trace)

namespace {

using Json = nlohmann::json;

BuildCounts all_builds(const std::vector<Account>& accounts) {
  BuildCounts all;
  for (const Account& account : accounts) {
    all.compiled += account.builds.compiled;
    all.loaded += account.builds.loaded;
    all.seconds = std::max(all.seconds, account.builds.seconds);
  }
  return all;
}

/// The peak is that of the fullest machine.
stream::Usage all_usage(const std::vector<Account>& accounts) {
  stream::Usage all;
  std::map<std::string, Index> peaks;
  for (const Account& account : accounts) {
    all.passes += account.usage.passes;
    all.blocks += account.usage.blocks;
    const Index together = peaks[account.machine] += account.usage.peak_bytes;
    all.peak_bytes = std::max({all.peak_bytes, together, account.peak_bytes_alone});
    all.scratch_file_bytes = std::max(all.scratch_file_bytes, account.usage.scratch_file_bytes);
  }
  return all;
}

std::string title(const std::vector<Account>& accounts, std::size_t member) {
  const Account& account = accounts[member];
  const std::string rank =
      account.machine.empty() ? "" : fmt::format("rank {} on {}, ", member, account.machine);
  return fmt::format("{}device {}: {}", rank, account.device_index, account.device);
}

double device_ms(const Account& account) {
  double total = 0;
  for (const ProfileRow& row : account.profile) total += row.device_ms;
  return total;
}

}  // namespace

std::string Account::packed() const {
  std::string bytes;
  Json::to_cbor(*this, bytes);
  return bytes;
}

Account Account::unpack(const std::string& bytes) { return Json::from_cbor(bytes).get<Account>(); }

void report_accounts(Report& report, const std::vector<Account>& accounts) {
  report.add({"device", accounts[0].device});
  std::vector<Record> devices;
  for (const Account& account : accounts) {
    Record record{
        {"index", account.device_index}, {"name", account.device}, {"blocks", account.usage.blocks}};
    if (!account.machine.empty())
      record.insert(record.end(), {{"rank", std::ssize(devices)}, {"machine", account.machine}});
    devices.push_back(record);
  }
  if (devices.size() > 1) report.add({"devices", devices});
  const stream::Usage usage = all_usage(accounts);
  report.add({"streaming", Record{{"passes", usage.passes},
                                  {"blocks", usage.blocks},
                                  {"peak_bytes", usage.peak_bytes},
                                  {"scratch_file_bytes", usage.scratch_file_bytes}}});
  const BuildCounts builds = all_builds(accounts);
  report.add({"programs", Record{{"compiled", Index{builds.compiled}},
                                 {"loaded", Index{builds.loaded}},
                                 {"seconds", builds.seconds}}});
}

std::string report_profile(Report& report, const std::vector<Account>& accounts) {
  std::vector<ProfileRow> rows;
  std::string devices;
  for (std::size_t member = 0; member < accounts.size(); ++member) {
    const Account& account = accounts[member];
    for (const ProfileRow& row : account.profile) {
      auto sum = std::ranges::find(rows, row.label, &ProfileRow::label);
      if (sum == rows.end()) sum = rows.insert(sum, {row.label});
      sum->calls += row.calls;
      sum->device_ms += row.device_ms;
      sum->bytes += row.bytes;
    }
    devices += accounts.size() == 1 ? fmt::format("device: {}\n", account.device)
                                    : fmt::format("{}: {} blocks, {:.3f} ms\n", title(accounts, member),
                                                  account.usage.blocks, device_ms(account));
  }
  std::vector<Record> records;
  records.reserve(rows.size());
  for (const ProfileRow& row : rows) {
    records.push_back({{"name", row.label},
                       {"calls", row.calls},
                       {"device_ms", row.device_ms},
                       {"bytes", row.bytes},
                       {"gigabytes_per_second", row.gigabytes_per_second()}});
  }
  report.add({"profile", records});
  const BuildCounts builds = all_builds(accounts);
  return fmt::format("{}{}programs: {} compiled from source, {} loaded from the cache, in {:.3f} s\n",
                     devices, format_profile(rows), builds.compiled, builds.loaded, builds.seconds);
}

std::string merged_trace(const std::vector<Account>& accounts) {
  if (accounts.size() == 1) return accounts[0].trace;
  Json events = Json::array();
  for (std::size_t member = 0; member < accounts.size(); ++member) {
    Json own = Json::parse(accounts[member].trace);
    for (Json& event : own["traceEvents"]) {
      event["pid"] = member + 1;
      if (event["ph"] == "M") event["args"]["name"] = title(accounts, member);
      events.push_back(std::move(event));
    }
  }
  return Json{{"traceEvents", events}}.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace cli
}  // namespace clkit
