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

/// Writes one array in blocks, each element once. Nothing appears under `path` before commit().
class Writer {
 public:
  /// FITS takes reals and signed integers of 2 bytes or more; .npy takes any type and has no place for
  /// `header`. Cards on storage (BITPIX, BZERO, BLANK, checksums) and on the range of the old values are left
  /// out.
  Writer(const std::string& path, const Shape& shape, const StoredType& type, const Header& header = {},
         Existing existing = Existing::refuse);

  /// The elements from number `first` on, counted in C order. Blocks may come in any order.
  template <class T>
  void write(Index first, std::span<T> elements) {
    write_bytes(stored_type_of<std::remove_const_t<T>>(), first, std::as_bytes(elements));
  }
  /// The elements after those last written.
  template <class T>
  void write(std::span<T> elements) {
    write(next_, elements);
  }

  /// The type as the file holds it, byte order included.
  const StoredType& stored_type() const { return type_; }
  /// Elements that are of that type already.
  void write_stored(Index first, std::span<const std::byte> bytes);

  /// Throws unless every element has been written.
  void commit();

 private:
  void write_bytes(const StoredType& type, Index first, std::span<const std::byte> bytes);

  Format format_;
  StoredType type_;
  Index size_;
  Index bytes_left_;
  Index next_ = 0;
  Index data_start_ = 0;
  OutputFile file_;
};

}  // namespace clkit::io
