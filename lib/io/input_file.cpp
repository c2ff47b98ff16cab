#include "input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "clkit/error.hpp"

namespace clkit::io {
namespace {

Error last_error() { return Error(std::generic_category().message(errno)); }

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer before it could be refused.
InputFile::InputFile(const std::string& path)
    : path_(path), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw last_error();
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    throw Error(S_ISDIR(status.st_mode) ? "is a folder, not a file" : "is not a regular file");
  }
  size_ = status.st_size;
  version_ = {static_cast<Index>(status.st_ino), status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

InputFile::InputFile(InputFile&& other) noexcept
    : path_(std::move(other.path_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      size_(other.size_),
      version_(other.version_),
      mapping_(std::exchange(other.mapping_, nullptr)) {}

InputFile::~InputFile() {
  if (mapping_) ::munmap(mapping_, size_);
  if (descriptor_ >= 0) ::close(descriptor_);
}

void InputFile::close_between_reads() { ::close(std::exchange(descriptor_, -1)); }

void InputFile::read(Index offset, std::span<std::byte> out) const {
  if (descriptor_ < 0) {
    const InputFile again(path_);
    if (again.version_ != version_) throw Error("changed while it was being read");
    return again.read(offset, out);
  }
  while (!out.empty()) {
    const auto count = ::pread(descriptor_, out.data(), out.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw last_error();
    if (count == 0) throw Error("the file was truncated while it was being read");
    out = out.subspan(count);
    offset += count;
  }
}

std::string InputFile::text(Index offset, Index length) const {
  std::string result(std::max<Index>(0, std::min(length, size_ - offset)), '\0');
  read(offset, std::as_writable_bytes(std::span(result)));
  return result;
}

const std::byte* InputFile::mapped() {
  if (!mapping_) {
    void* const mapping = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor_, 0);
    if (mapping == MAP_FAILED) throw last_error();
    mapping_ = mapping;
  }
  return static_cast<const std::byte*>(mapping_);
}

void InputFile::release_pages() const {
  if (mapping_) ::madvise(mapping_, size_, MADV_DONTNEED);
}

void check_holds(const Shape& shape, int element_bytes, Index available) {
  Index bytes = element_bytes;
  for (const Index extent : shape) {
    if (extent < 1) throw Error(fmt::format("the array is empty: its shape is {}", to_string(shape)));
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      throw Error(fmt::format("the header claims shape {}, more than any file holds", to_string(shape)));
    }
  }
  if (bytes > available) {
    throw Error(fmt::format("truncated: shape {} needs {} bytes of data, but the file holds {}",
                            to_string(shape), bytes, std::max<Index>(available, 0)));
  }
}

}  // namespace clkit::io
