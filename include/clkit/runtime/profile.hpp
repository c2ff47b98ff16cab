#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clkit/shape.hpp"

namespace clkit {

/// All launches of one kernel, or all copies of one kind.
struct ProfileRow {
  std::string label;
  Index calls = 0;
  double device_ms = 0;
  Index bytes = 0;

  [[nodiscard]] double gigabytes_per_second() const {
    return device_ms > 0 ? static_cast<double>(bytes) / device_ms / 1e6 : 0;
  }
};

/// One launch or copy, on the device's clock.
struct TraceSpan {
  std::string label;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  Index bytes = 0;
};

/// An aligned table with a total, each line ending in a newline.
std::string format_profile(const std::vector<ProfileRow>& rows);

/// Chrome trace JSON, as Perfetto reads it.
std::string format_trace(const std::vector<TraceSpan>& spans, const std::string& device_name);

}  // namespace clkit
