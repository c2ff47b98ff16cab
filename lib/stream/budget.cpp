#include "clkit/stream/budget.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "runtime/fail.hpp"

namespace clkit::stream {
namespace {

/// The number that follows the word `key` in a file, or with no key starts it.
std::optional<Index> read_number(const std::filesystem::path& path, const std::string& key = {}) {
  std::ifstream file{path};
  for (std::string word; word != key && file >> word;) {
  }
  Index number = 0;
  return file >> number ? std::optional{number} : std::nullopt;
}

Index available_host_bytes() {
  const std::optional<Index> kilobytes = read_number("/proc/meminfo", "MemAvailable:");
  Index bytes = kilobytes ? *kilobytes << 10 : ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE) / 2;

  // Containers and batch systems limit a group or any of its ancestors. Cached files do not count as used.
  std::ifstream memberships{"/proc/self/cgroup"};
  for (std::string line; std::getline(memberships, line);) {
    const bool is_version_2 = line.starts_with("0::");
    if (!is_version_2 && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path root = is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    std::filesystem::path group = line.substr(line.find(":/") + 2);
    for (;; group = group.parent_path()) {
      const auto limit = read_number(root / group / (is_version_2 ? "memory.max" : "memory.limit_in_bytes"));
      const auto used = read_number(root / group / "memory.stat", is_version_2 ? "anon" : "total_rss");
      if (limit) bytes = std::min(bytes, std::max<Index>(*limit - used.value_or(0), 0));
      if (!group.has_relative_path()) break;
    }
  }
  return bytes;
}

/// A fifth is left for drivers, programs and other processes.
Index usable(Index bytes) { return bytes / 5 * 4; }

}  // namespace

Need measure(const Context& context, const std::function<void(Queue&)>& work) {
  Queue queue{context.dry_run()};
  work(queue);
  const MemoryUse use = queue.context().memory_use();
  return {use.peak_bytes, use.largest_buffer_bytes};
}

Limits::Limits(const Budget& budget, const Device& device)
    : device_name_(device.name),
      host_bytes_(usable(available_host_bytes())),
      device_bytes_(usable(device.memory_bytes)),
      buffer_bytes_(device.max_buffer_bytes) {
  const bool is_shared = device.shares_host_memory || device.kind == DeviceKind::cpu;
  bytes_ = budget.bytes.value_or(is_shared ? host_bytes_ : host_bytes_ + device_bytes_);
  if (budget.bytes && bytes_ <= 0) fail("a memory budget must be positive, not {}", bytes_);
}

std::string Limits::shortfall(const Need& need) const {
  if (need.largest_buffer_bytes > buffer_bytes_) {
    return fmt::format("needs {} bytes in one buffer, but the largest on {} holds {}",
                       need.largest_buffer_bytes, device_name_, buffer_bytes_);
  }
  if (need.device_bytes > device_bytes_) {
    return fmt::format("needs {} bytes, but {} can spare {}", need.device_bytes, device_name_, device_bytes_);
  }
  if (need.bytes() > bytes_)
    return fmt::format("needs {} bytes, but the memory budget is {}", need.bytes(), bytes_);
  if (need.host_bytes > host_bytes_) {
    return fmt::format("needs {} bytes, but the host can spare {}", need.host_bytes, host_bytes_);
  }
  return {};
}

}  // namespace clkit::stream
