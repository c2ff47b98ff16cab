#include "clkit/io/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <utility>

#include "clkit/error.hpp"

namespace clkit::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* descriptor_links = "/proc/self/fd";

// The hidden names in use. Any beyond these many stay behind after a signal.
std::array<std::atomic<const char*>, 64> unfinished;

// A file without a name vanishes however the process ends. Not every system and file system has them.
int open_unnamed([[maybe_unused]] const fs::path& folder) {
#ifdef O_TMPFILE
  if (::access(descriptor_links, X_OK) == 0)
    return ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
#endif
  return -1;
}

// Like rename(), but fails with EEXIST if another process has taken the name meanwhile.
int rename_unless_taken(const char* from, const char* to) {
  if (::link(from, to) == 0) {
    ::unlink(from);
    return 0;
  }
  if (errno != EEXIST && ::access(to, F_OK) != 0) return std::rename(from, to);  // no hard links here
  errno = EEXIST;
  return -1;
}

}  // namespace

OutputFile::OutputFile(std::string path, Existing existing) : path_(std::move(path)), existing_(existing) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path_, error), error);
  if (error) fail(error.value());
  target_ = target;
  struct stat old {};
  const bool taken = ::lstat(target_.c_str(), &old) == 0;
  if (taken && !S_ISREG(old.st_mode)) throw Error(fmt::format("{}: exists and is not a regular file", path_));
  if (taken && existing == Existing::refuse) fail(EEXIST);

  std::random_device random;
  scratch_ = target.parent_path() / fmt::format(".clkit-{:08x}{:08x}.part", random(), random());
  descriptor_ = open_unnamed(target.parent_path());
  if (descriptor_ < 0) {
    descriptor_ = ::open(scratch_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail(errno);
    set_scratch_exists(true);
  }
  if (!taken) return;
  replaced_mode_ = static_cast<int>(old.st_mode & 0777);
  ::fchmod(descriptor_, replaced_mode_ | S_IRUSR | S_IWUSR);  // a private file stays private
}

OutputFile::OutputFile(std::string path, const Unfinished& file)
    : path_(std::move(path)),
      scratch_(file.name),
      existing_(Existing::refuse),
      descriptor_(::open(file.name.c_str(), O_RDWR | O_CLOEXEC)),
      is_owner_(false),
      spans_machines_(file.spans_machines) {
  if (descriptor_ < 0 && errno == ENOENT)
    throw Error(path_ + ": its folder must be on a file system that all machines share");
  if (descriptor_ < 0) fail(errno);
  // If the owner is killed, the others clear up.
  if (!file.name.starts_with("/proc/")) set_scratch_exists(true);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!scratch_exists_) return;
  ::unlink(scratch_.c_str());
  set_scratch_exists(false);
}

void OutputFile::set_scratch_exists(bool exists) {
  scratch_exists_ = exists;
  for (std::atomic<const char*>& entry : unfinished) {
    const char* expected = exists ? nullptr : scratch_.c_str();
    if (entry.compare_exchange_strong(expected, exists ? scratch_.c_str() : nullptr)) return;
  }
}

void OutputFile::remove_unfinished() noexcept {
  for (const std::atomic<const char*>& entry : unfinished) {
    if (const char* const name = entry) ::unlink(name);
  }
}

void OutputFile::fail(int error_number) const {
  if (error_number == EEXIST) throw Error(fmt::format("{}: exists already; --force replaces it", path_));
  throw Error(fmt::format("{}: cannot write: {}", path_, std::generic_category().message(error_number)));
}

void OutputFile::write(std::span<const std::byte> bytes) {
  write_at(position_, bytes);
  position_ += std::ssize(bytes);
}

void OutputFile::write_at(std::int64_t position, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto count = ::pwrite(descriptor_, bytes.data(), bytes.size(), position);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail(errno);
    bytes = bytes.subspan(count);
    position += count;
  }
}

void OutputFile::read_at(std::int64_t position, std::span<std::byte> out) const {
  const auto count = ::pread(descriptor_, out.data(), out.size(), position);
  if (count != std::ssize(out)) fail(count < 0 ? errno : EIO);
}

// ext4 fills blocks that are allocated already in a third less time. But only blocks allocated late are
// flushed before a rename replaces a file, which keeps one of the two through a power cut.
void OutputFile::expect([[maybe_unused]] std::int64_t bytes) {
#ifdef __linux__
  struct statfs system {};
  if (bytes < (1 << 20) || replaced_mode_ >= 0 || !is_owner_) return;
  if (::fstatfs(descriptor_, &system) != 0 || system.f_type != EXT4_SUPER_MAGIC) return;
  if (::fallocate(descriptor_, 0, 0, bytes) != 0 && (errno == ENOSPC || errno == EDQUOT)) fail(errno);
#endif
}

std::string OutputFile::working_name() const {
  return scratch_exists_ ? scratch_ : fmt::format("/proc/{}/fd/{}", ::getpid(), descriptor_);
}

void OutputFile::give_scratch_name() {
  if (scratch_exists_) return;
  const std::string link = fmt::format("{}/{}", descriptor_links, descriptor_);
  if (::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, scratch_.c_str(), AT_SYMLINK_FOLLOW) != 0) fail(errno);
  set_scratch_exists(true);
}

void OutputFile::span_machines() {
  give_scratch_name();
  spans_machines_ = true;
  synchronize();
}

// Linux's NFS client drops its cache on taking a lock. And unless it holds one on a part of the file, it
// writes whole pages, over what other machines have put in them.
void OutputFile::synchronize() {
  if (!spans_machines_) return;
  if (::fsync(descriptor_) != 0) fail(errno);
  struct flock first_byte {};
  first_byte.l_type = F_RDLCK;
  first_byte.l_len = 1;
  if (::fcntl(descriptor_, F_SETLK, &first_byte) != 0 && errno == ENOLCK) fail(errno);
}

void OutputFile::commit() {
  if (replaced_mode_ >= 0) ::fchmod(descriptor_, replaced_mode_);
  if (is_owner_) give_scratch_name();
  // A network file system may report a full disk only now.
  if (::close(std::exchange(descriptor_, -1)) != 0) fail(errno);
  const auto move = existing_ == Existing::replace ? std::rename : rename_unless_taken;
  if (is_owner_ && move(scratch_.c_str(), target_.c_str()) != 0) fail(errno);
  set_scratch_exists(false);
}

}  // namespace clkit::io
