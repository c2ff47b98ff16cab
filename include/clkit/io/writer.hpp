#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "clkit/io/output_file.hpp"
#include "clkit/io/reader.hpp"

namespace clkit::io {

enum class Format { fits, npy };

/// The format that a name's extension asks for; throws if clkit cannot write it.
Format output_format(const std::string& path);

/// The type of T in memory, for T among float, double, their complex forms and the integers.
template <class T>
StoredType stored_type_of() {
  const NumberKind kind = std::is_floating_point_v<T> ? NumberKind::real
                          : std::is_signed_v<T>       ? NumberKind::signed_integer
                          : std::is_unsigned_v<T>     ? NumberKind::unsigned_integer
                                                      : NumberKind::complex;
  return {.kind = kind, .bytes = sizeof(T)};
}

/// Writes one array, block after block in C order. Nothing appears under `path` before commit().
class Writer {
 public:
  /// FITS takes reals and signed integers of 2 bytes or more; .npy takes any type and has no place for
  /// `header`. Cards on storage (BITPIX, BZERO, BLANK, checksums) and on the range of the old values are left
  /// out.
  Writer(const std::string& path, const Shape& shape, const StoredType& type, const Header& header = {},
         Existing existing = Existing::refuse);

  template <class T>
  void write(std::span<T> elements) {
    write_bytes(stored_type_of<std::remove_const_t<T>>(), std::as_bytes(elements));
  }

  /// Throws unless every element has been written.
  void commit();

 private:
  void write_bytes(const StoredType& type, std::span<const std::byte> bytes);

  Format format_;
  StoredType type_;
  Index bytes_left_;
  std::string trailer_;
  OutputFile file_;
};

}  // namespace clkit::io
