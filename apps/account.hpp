#pragma once

#include "clkit/runtime/queue.hpp"
#include "clkit/stream/elements.hpp"
#include "report.hpp"

namespace clkit::cli {

/// What one device did in a job.
struct Account {
  std::string device;
  Index device_index = 0;
  std::string machine;  ///< Empty unless it is an MPI rank's.
  stream::Usage usage;
  Index peak_bytes_alone = 0;  ///< While the other devices held nothing.
  BuildCounts builds;
  std::vector<ProfileRow> profile;
  std::string trace;

  /// For another thread or process.
  [[nodiscard]] std::string packed() const;
  static Account unpack(const std::string& bytes);
};

/// Adds the fields on devices, streaming and programs.
void report_accounts(Report& report, const std::vector<Account>& accounts);
/// Adds the field `profile`, with all devices' rows summed, and returns the same as text.
std::string report_profile(Report& report, const std::vector<Account>& accounts);
/// Each device is a process of the trace.
std::string merged_trace(const std::vector<Account>& accounts);

}  // namespace clkit::cli
