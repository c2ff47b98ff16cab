#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "clkit/shape.hpp"

namespace clkit::io {

/// A regular file open for reading. Its errors give the cause alone; the reader adds the name.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(InputFile&& other) noexcept;
  ~InputFile();

  const std::string& path() const { return path_; }
  Index size() const { return size_; }
  void read(Index offset, std::span<std::byte> out) const;
  /// Up to `length` bytes, fewer at the end of the file.
  std::string text(Index offset, Index length) const;
  /// The whole file, mapped at the first call, for scattered reads.
  const std::byte* mapped();
  /// Takes the mapped pages out of the process's resident memory until they are touched again.
  void release_pages() const;
  /// Gives up the descriptor. Each read then opens the file, and fails if it has changed.
  void close_between_reads();

 private:
  std::string path_;
  int descriptor_;
  Index size_ = 0;
  std::array<Index, 3> version_{};  // inode and time of change
  void* mapping_ = nullptr;
};

/// Inflates a gzipped file in a scratch folder. The result can be opened by its path() only during the call.
void with_inflated(const std::string& path, const std::string& folder,
                   const std::function<void(InputFile)>& use);

/// Throws unless an array of this shape has elements and fits in `available` bytes.
void check_holds(const Shape& shape, int element_bytes, Index available);

}  // namespace clkit::io
