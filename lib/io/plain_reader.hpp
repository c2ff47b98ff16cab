#pragma once

#include "clkit/io/reader.hpp"
#include "input_file.hpp"

namespace clkit::io {

/// Elements that lie in the file as they are, in C order.
class PlainReader final : public Reader {
 public:
  /// The array is in equal parts, such as pages, which start at these positions in the file.
  PlainReader(FileInfo info, InputFile file, std::vector<Index> part_starts);

  /// Drops the header, which a long list of frames has no room for.
  void forget_header() { mutable_info().header = {}; }
  void close_between_reads() { file_.close_between_reads(); }

 private:
  void read_elements(Index first, Index count, Destination out) override;
  void read_bytes(Index offset, std::span<std::byte> out) override;

  InputFile file_;
  std::vector<Index> part_starts_;
  Index part_bytes_;
};

}  // namespace clkit::io
