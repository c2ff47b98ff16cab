#include "tiff_handle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <utility>

#include "clkit/error.hpp"
#include "text.hpp"

namespace clkit::io {

struct TiffHandle::Callbacks {
  static TiffHandle& self(thandle_t handle) { return *static_cast<TiffHandle*>(handle); }

  // An exception must not pass through libtiff's C frames.
  template <class Move>
  static tmsize_t transfer(TiffHandle& file, Index count, Move move) try {
    move();
    file.position_ += count;
    return count;
  } catch (...) {
    file.storage_error_ = std::current_exception();
    return -1;
  }

  static tmsize_t read(thandle_t handle, void* to, tmsize_t wanted) {
    TiffHandle& file = self(handle);
    const Index count = std::max<Index>(0, std::min<Index>(wanted, file.storage_.size - file.position_));
    return transfer(file, count, [&] {
      file.storage_.read(file.position_, std::span(static_cast<std::byte*>(to), count));
    });
  }

  static tmsize_t write(thandle_t handle, void* from, tmsize_t count) {
    TiffHandle& file = self(handle);
    return transfer(file, count, [&] {
      file.storage_.write(file.position_, std::span(static_cast<const std::byte*>(from), count));
      file.storage_.size = std::max(file.storage_.size, file.position_ + count);
    });
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    TiffHandle& file = self(handle);
    const toff_t target = offset + (whence == SEEK_CUR   ? file.position_
                                    : whence == SEEK_END ? file.storage_.size
                                                         : 0);
    if (target > std::numeric_limits<Index>::max()) return std::numeric_limits<toff_t>::max();
    return file.position_ = static_cast<Index>(target);
  }

  static toff_t size(thandle_t handle) { return self(handle).storage_.size; }

  static int map(thandle_t handle, void** start, toff_t* length) {
    *start = const_cast<std::byte*>(self(handle).storage_.mapping);
    *length = size(handle);
    return *start != nullptr;
  }

  // Returning 1 keeps a message from the process's own handlers, which print.
  static int error(TIFF*, void* handle, const char*, const char* format, va_list arguments) {
    char text[200];
    std::vsnprintf(text, sizeof text, format, arguments);
    if (!self(handle).has_complaint()) self(handle).complaint_ = text;
    return 1;
  }

  // The JPEG and fax codecs only warn when they make up pixels.
  static int warning(TIFF* tiff, void* handle, const char* module, const char* format, va_list arguments) {
    const std::string_view source = module ? module : "";
    return source == "JPEGLib" || source.starts_with("Fax") ? error(tiff, handle, module, format, arguments)
                                                            : 1;
  }
};

TiffHandle::TiffHandle(TiffStorage storage, const char* mode, std::string name)
    : storage_(std::move(storage)), name_(std::move(name)) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), Callbacks::error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), Callbacks::warning, this);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 1 << 30);
  tiff_ = TIFFClientOpenExt(
      "", mode, this, Callbacks::read, Callbacks::write, Callbacks::seek, [](thandle_t) { return 0; },
      Callbacks::size, Callbacks::map, [](thandle_t, void*, toff_t) {}, options.get());
  if (!tiff_) check(false, "truncated or damaged: no TIFF page can be read");
  complaint_.clear();
}

TiffHandle::~TiffHandle() { TIFFClose(tiff_); }

void TiffHandle::check(bool succeeded, std::string_view problem) {
  const std::string complaint = std::exchange(complaint_, {});
  if (storage_error_) std::rethrow_exception(std::exchange(storage_error_, nullptr));
  if (succeeded) return;
  // Some messages start with the file's name, which libtiff was not given, and a colon.
  const std::string cause = escaped(trimmed(std::string_view(complaint).substr(complaint.starts_with(':'))));
  throw Error(fmt::format("{}{}{}", name_.empty() ? "" : name_ + ": ", problem,
                          cause.empty() ? "" : " (libtiff: " + cause + ")"));
}

}  // namespace clkit::io
