#pragma once

#include <tiffio.h>

#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "clkit/shape.hpp"

namespace clkit::io {

/// In bytes; tiles have the same limit. Each is unpacked whole.
constexpr Index largest_tiff_row = 256 << 20;

/// The bytes that libtiff works on. The functions may throw.
struct TiffStorage {
  Index size = 0;
  std::function<void(Index position, std::span<std::byte>)> read = {};
  std::function<void(Index position, std::span<const std::byte>)> write = {};
  const std::byte* mapping = nullptr;  ///< If set, libtiff decodes from here without copying.
};

/// An open libtiff file whose errors are kept for check() and never printed. For one thread at a time.
class TiffHandle {
 public:
  /// `name` goes before the messages of check(), unless it is empty.
  TiffHandle(TiffStorage storage, const char* mode, std::string name = {});
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;
  ~TiffHandle();

  TIFF* get() const { return tiff_; }

  /// libtiff appends strips and directories where it is told that the file ends.
  Index& end() { return storage_.size; }

  /// Throws unless the last call succeeded. Complaints about tags that libtiff then passed over are
  /// forgotten.
  void check(bool succeeded, std::string_view problem);
  /// Some codecs report damage and go on as if they had succeeded.
  bool has_complaint() const { return !complaint_.empty(); }

  /// A tag's value, or its default, or 0.
  template <class T>
  T field(std::uint32_t tag) const {
    T value{};
    TIFFGetFieldDefaulted(tiff_, tag, &value);
    return value;
  }

 private:
  struct Callbacks;

  TiffStorage storage_;
  std::string name_;
  Index position_ = 0;
  std::string complaint_;
  std::exception_ptr storage_error_;
  TIFF* tiff_ = nullptr;
};

}  // namespace clkit::io
