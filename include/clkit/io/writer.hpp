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

/// Lossless, and for TIFF only.
enum class Compression { none, deflate, lzw, zstd };

class TiffWriter;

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
  /// FITS takes no complex values. Only FITS has a place for `header`; cards on storage (BITPIX, BZERO,
  /// BLANK, checksums) and on the range of the old values are left out. A compressed file must be written in
  /// order.
  Writer(const std::string& path, const Shape& shape, const StoredType& type, const Header& header = {},
         Existing existing = Existing::refuse, Compression compression = Compression::none);
  /// To write other elements of another writer's file, which is not compressed. It has this data_start().
  Writer(const std::string& path, const Shape& shape, const StoredType& type, const Unfinished& file,
         Index data_start);
  ~Writer();

  /// The elements from number `first` on, counted in C order. Blocks may come in any order.
  template <class T>
  void write(Index first, std::span<T> elements) {
    check_type(stored_type_of<std::remove_const_t<T>>());
    write_values(first, std::as_bytes(elements));
  }
  /// The elements after those last written.
  template <class T>
  void write(std::span<T> elements) {
    write(next_, elements);
  }

  /// The type of the values, as given.
  const StoredType& type() const { return type_; }
  /// The bytes of values of that type, as they lie in memory.
  void write_values(Index first, std::span<const std::byte> bytes);

  /// The type as the file holds it, byte order included.
  const StoredType& stored_type() const { return stored_type_; }
  /// Elements that are of that type already.
  void write_stored(Index first, std::span<const std::byte> bytes);

  /// Throws unless every element has been written.
  void commit();

  OutputFile& file() { return file_; }
  Index data_start() const { return data_start_; }
  /// In place of commit() for a writer of another's file. Returns the bytes that it wrote.
  Index leave();
  /// Counts what another writer's leave() returned.
  void count_written(Index bytes) { bytes_left_ -= bytes; }

 private:
  void check_type(const StoredType& type) const;

  StoredType type_;
  StoredType stored_type_;
  Index size_;
  Index bytes_left_;
  Index next_ = 0;
  Index data_start_ = 0;
  bool needs_room_ = false;
  OutputFile file_;
  std::unique_ptr<TiffWriter> tiff_;
};

}  // namespace clkit::io
