#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace clkit::io {

enum class Existing { refuse, replace };

/// Another writer's file that is not committed yet.
struct Unfinished {
  std::string name;  ///< Its OutputFile::working_name().
  bool spans_machines = false;
};

/// A file that appears under its name complete, by rename, or not at all.
class OutputFile {
 public:
  /// Throws at once if the folder cannot be written to, or the name is taken and may not be replaced.
  OutputFile(std::string path, Existing existing);
  /// To write other parts of that file, from another thread or process. commit() then only closes it, and
  /// must come before the owner's.
  OutputFile(std::string path, const Unfinished& file);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::string& path() const { return path_; }
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// At a position in the file, which stays where it is for write().
  void write_at(std::int64_t position, std::span<const std::byte> bytes);
  void read_at(std::int64_t position, std::span<std::byte> out) const;
  /// Says how long the file will be, where that makes writing faster.
  void expect(std::int64_t bytes);
  void commit();

  /// What other processes of this machine can open, as a rule.
  std::string working_name() const;
  /// Makes that a hidden name in the file's folder, for other machines.
  void span_machines();
  /// Between machines: sends what was written here, and forgets what was read.
  void synchronize();

  /// Where files cannot be without a name, as on NFS, unfinished ones have hidden names. This removes those
  /// of the whole process, and is safe in a signal handler.
  static void remove_unfinished() noexcept;

 private:
  [[noreturn]] void fail(int error_number) const;
  void set_scratch_exists(bool exists);
  void give_scratch_name();

  std::string path_;
  std::string target_;   // path_ with symbolic links followed
  std::string scratch_;  // the name it has just before the rename
  Existing existing_;
  int descriptor_ = -1;
  std::int64_t position_ = 0;
  int replaced_mode_ = -1;  // the permissions of the file that has the name now
  bool scratch_exists_ = false;
  bool is_owner_ = true;
  bool spans_machines_ = false;
};

}  // namespace clkit::io
