#pragma once

#include <vector>

#include "clkit/io/writer.hpp"
#include "tiff_handle.hpp"

namespace clkit::io {

/// Writes a page for each plane, in strips and the host's byte order.
class TiffWriter {
 public:
  static constexpr Index data_start = 16;  // after the header, also of a BigTIFF

  TiffWriter(OutputFile& file, const Shape& shape, const StoredType& type, Compression compression);
  ~TiffWriter() { abandoned_ = true; }

  /// Bytes at an offset into the array: in any order if they are not compressed.
  void write(Index offset, std::span<const std::byte> bytes);

 private:
  TiffStorage storage();
  const char* mode() const;
  Index next_strip_bytes() const;
  void start_page();
  void add_strip();
  void lay_out();

  OutputFile& file_;
  Shape shape_;
  StoredType type_;
  Compression compression_;
  Index rows_;
  Index row_bytes_;
  Index strip_rows_;
  Index pages_;
  Index rows_done_ = 0;
  Index directories_end_ = 0;
  std::vector<std::byte> strip_;
  bool abandoned_ = false;  // libtiff would finish its page on closing
  TiffHandle tiff_;
};

}  // namespace clkit::io
