#pragma once

#include <cstdlib>
#include <string>

namespace clkit {

/// `chosen` unless that is empty, else TMPDIR, else /var/tmp. Not /tmp, which is often memory.
inline std::string scratch_folder(const std::string& chosen) {
  if (!chosen.empty()) return chosen;
  const char* const usual = std::getenv("TMPDIR");
  return usual != nullptr && *usual != '\0' ? usual : "/var/tmp";
}

}  // namespace clkit
