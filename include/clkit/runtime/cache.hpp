#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clkit/shape.hpp"

namespace clkit {

struct CacheEntry {
  std::filesystem::path path;
  std::string program;  ///< Empty, like `device`, if the entry is damaged.
  std::string device;
  Index bytes = 0;
};

/// Program binaries on disk, safe to share between processes without locks. A cache that cannot be read
/// or written behaves as an empty one.
class BinaryCache {
 public:
  static constexpr Index default_limit_bytes = Index{512} << 20;

  /// CLKIT_CACHE_DIR, else $XDG_CACHE_HOME/clkit, else ~/.cache/clkit, else empty, which stores nothing.
  static std::filesystem::path default_directory();

  explicit BinaryCache(std::filesystem::path directory = default_directory(),
                       Index limit_bytes = default_limit_bytes);

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }

  /// The binary stored for exactly this identity, if its checksum holds.
  [[nodiscard]] std::optional<std::string> load(std::string_view identity) const;

  /// Makes the folder if need be.
  [[nodiscard]] bool is_writable() const;

  /// Stores by rename, then drops the least recently used entries beyond the size limit.
  void store(std::string_view identity, std::string_view binary, std::string_view program,
             std::string_view device) const;

  [[nodiscard]] std::vector<CacheEntry> list() const;

  /// Removes the cache's own files and no others; returns how many. Throws if one cannot be removed.
  Index clear() const;  // NOLINT(modernize-use-nodiscard)

 private:
  void trim() const;

  std::filesystem::path directory_;
  Index limit_bytes_;
};

}  // namespace clkit
