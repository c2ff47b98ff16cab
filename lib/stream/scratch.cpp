#include "stream/scratch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "clkit/scratch_folder.hpp"
#include "runtime/fail.hpp"

namespace clkit::stream {
namespace {

/// Repeats pread() or pwrite() until all is moved. Returns 0, or the error's number.
template <class Byte, class Call>
int move_all(Call call, int descriptor, Index position, std::span<Byte> bytes) {
  while (!bytes.empty()) {
    const auto count = call(descriptor, bytes.data(), bytes.size(), position);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return count < 0 ? errno : EIO;
    bytes = bytes.subspan(count);
    position += count;
  }
  return 0;
}

}  // namespace

Scratch::~Scratch() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void Scratch::open_in_memory(Index bytes) { memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes); }

void Scratch::open_file(const std::string& folder, Index bytes) {
  folder_ = scratch_folder(folder);
  bytes_ = bytes;
  std::string name = folder_ + "/.clkit-scratch-XXXXXX";
  descriptor_ = ::mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) report(errno);
  ::unlink(name.c_str());
  // Other errors mean only that this file system cannot reserve room.
  const int error = ::posix_fallocate(descriptor_, 0, bytes);
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) report(error);
}

void Scratch::read(Index position, std::span<std::byte> bytes) const {
  if (memory_) return void(std::copy_n(&memory_[position], bytes.size(), bytes.begin()));
  if (const int error = move_all(::pread, descriptor_, position, bytes)) report(error);
}

void Scratch::write(Index position, std::span<const std::byte> bytes) {
  if (memory_) return void(std::copy(bytes.begin(), bytes.end(), &memory_[position]));
  if (const int error = move_all(::pwrite, descriptor_, position, bytes)) report(error);
}

void Scratch::report(int error_number) const {
  fail("{}: cannot keep a scratch file of {} bytes there: {}", folder_, bytes_,
       std::generic_category().message(error_number));
}

}  // namespace clkit::stream
