#include "plain_reader.hpp"

#include "decode.hpp"

namespace clkit::io {

PlainReader::PlainReader(FileInfo info, InputFile file, std::vector<Index> part_starts)
    : Reader(std::move(info)),
      file_(std::move(file)),
      part_starts_(std::move(part_starts)),
      part_bytes_(element_count(this->info().shape) * this->info().type.bytes / std::ssize(part_starts_)) {
  mutable_info().access = Access::stored;
}

void PlainReader::read_elements(Index first, Index count, Destination out) {
  decode_range(info().type, std::bind_front(&PlainReader::read_bytes, this), first, count, out);
}

void PlainReader::read_bytes(Index offset, std::span<std::byte> out) {
  while (!out.empty()) {
    const Index start = offset % part_bytes_;
    const Index length = std::min(std::ssize(out), part_bytes_ - start);
    file_.read(part_starts_[offset / part_bytes_] + start, out.first(length));
    out = out.subspan(length);
    offset += length;
  }
}

}  // namespace clkit::io
