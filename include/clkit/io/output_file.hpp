#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace clkit::io {

enum class Existing { refuse, replace };

/// A file that appears under its name complete, by rename, or not at all.
class OutputFile {
 public:
  /// Throws at once if the folder cannot be written to, or the name is taken and may not be replaced.
  OutputFile(std::string path, Existing existing);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::string& path() const { return path_; }
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// At a position in the file, which stays where it is for write().
  void write_at(std::int64_t position, std::span<const std::byte> bytes);
  /// Reads back a few bytes, for formats that link their parts.
  void read_at(std::int64_t position, std::span<std::byte> out) const;
  void commit();

  /// Where files cannot be without a name, as on NFS, unfinished ones have hidden names. This removes those
  /// of the whole process, and is safe in a signal handler.
  static void remove_unfinished() noexcept;

 private:
  [[noreturn]] void fail(int error_number) const;
  void set_scratch_exists(bool exists);

  std::string path_;
  std::string target_;   // path_ with symbolic links followed
  std::string scratch_;  // the name it has just before the rename
  Existing existing_;
  int descriptor_ = -1;
  std::int64_t position_ = 0;
  bool scratch_exists_ = false;
};

}  // namespace clkit::io
