#include "clkit/runtime/cache.hpp"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "runtime/fail.hpp"

namespace clkit {
namespace {

namespace fs = std::filesystem;

// An entry is a checksum of the rest, then one line each for the format, its own name, the program and
// the device, then the binary.
constexpr std::string_view format_line = "clkit binary 1";
constexpr std::string_view entry_extension = ".clbin";
constexpr std::size_t digest_length = 32;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string entry_name(std::string_view identity) { return digest(identity).append(entry_extension); }

std::string one_line(std::string_view text) {
  std::string line{text};
  std::replace(line.begin(), line.end(), '\n', ' ');
  return line;
}

struct Contents {
  std::string program;
  std::string device;
  std::string binary;
};

std::optional<Contents> read_entry(const fs::path& path, Index limit_bytes) {
  std::error_code error;
  const auto size = static_cast<Index>(fs::file_size(path, error));
  if (error || size > limit_bytes) return {};
  std::string bytes(size, '\0');
  if (!std::ifstream{path, std::ios::binary}.read(bytes.data(), size)) return {};

  std::string_view rest = bytes;
  const auto take_line = [&rest] {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    return std::string{line};
  };
  const std::string checksum = take_line();
  if (checksum != digest(rest) || take_line() != format_line || take_line() != path.filename()) return {};
  return Contents{take_line(), take_line(), std::string{rest}};
}

struct OwnFile {
  fs::path path;
  Index bytes;
  fs::file_time_type used;
};

/// Entries, and the temporary files of writers that are at work or were killed; newest first.
std::vector<OwnFile> own_files(const fs::path& directory) {
  std::vector<OwnFile> files;
  std::error_code error;
  for (fs::directory_iterator file{directory, error}; !error && file != fs::directory_iterator{};
       file.increment(error)) {
    if (file->path().filename().string().find(entry_extension) != digest_length) continue;
    std::error_code size_error;
    std::error_code time_error;
    OwnFile own{file->path(), static_cast<Index>(file->file_size(size_error)),
                file->last_write_time(time_error)};
    if (!size_error && !time_error) files.push_back(std::move(own));
  }
  std::sort(files.begin(), files.end(), [](const OwnFile& a, const OwnFile& b) { return a.used > b.used; });
  return files;
}

fs::path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

fs::path BinaryCache::default_directory() {
  if (fs::path own = from_environment("CLKIT_CACHE_DIR"); !own.empty()) return own;
  if (const fs::path caches = from_environment("XDG_CACHE_HOME"); caches.is_absolute())
    return caches / "clkit";
  if (const fs::path home = from_environment("HOME"); !home.empty()) return home / ".cache" / "clkit";
  return {};
}

BinaryCache::BinaryCache(fs::path directory, Index limit_bytes)
    : directory_(std::move(directory)), limit_bytes_(limit_bytes) {}

std::optional<std::string> BinaryCache::load(std::string_view identity) const {
  if (directory_.empty()) return {};
  const fs::path path = directory_ / entry_name(identity);
  std::optional<Contents> contents = read_entry(path, limit_bytes_);
  if (!contents) return {};
  std::error_code read_only;
  fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
  return std::move(contents->binary);
}

bool BinaryCache::is_writable() const {
  std::error_code error;
  fs::create_directories(directory_, error);
  return !error && access(directory_.c_str(), W_OK) == 0;
}

void BinaryCache::store(std::string_view identity, std::string_view binary, std::string_view program,
                        std::string_view device) const {
  if (!is_writable()) return;
  const std::string name = entry_name(identity);
  const std::string body =
      fmt::format("{}\n{}\n{}\n{}\n", format_line, name, one_line(program), one_line(device)).append(binary);
  const std::string bytes = digest(body) + "\n" + body;

  std::error_code error;
  // mkstemp also makes the file private: a binary is code that this user will run.
  std::string temporary = (directory_ / name).string() + ".XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return;
  const bool written = write(file, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size());
  if (close(file) == 0 && written) fs::rename(temporary, directory_ / name, error);
  fs::remove(temporary, error);
  trim();
}

void BinaryCache::trim() const {
  Index total = 0;
  for (const OwnFile& file : own_files(directory_)) {
    total += file.bytes;
    std::error_code already_gone;
    if (total > limit_bytes_) fs::remove(file.path, already_gone);
  }
}

std::vector<CacheEntry> BinaryCache::list() const {
  std::vector<CacheEntry> entries;
  for (const OwnFile& file : own_files(directory_)) {
    if (file.path.extension() != entry_extension) continue;
    const Contents contents = read_entry(file.path, limit_bytes_).value_or(Contents{});
    entries.push_back({file.path, contents.program, contents.device, file.bytes});
  }
  return entries;
}

Index BinaryCache::clear() const {
  Index removed = 0;
  for (const OwnFile& file : own_files(directory_)) {
    std::error_code error;
    if (fs::remove(file.path, error)) ++removed;
    if (error) fail("{}: cannot remove: {}", file.path.string(), error.message());
  }
  return removed;
}

}  // namespace clkit
