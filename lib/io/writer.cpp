#include "clkit/io/writer.hpp"

#include <fmt/format.h>

#include "clkit/error.hpp"
#include "decode.hpp"
#include "formats.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

template <class Word>
void write_swapped(Writer& writer, Index first, std::span<const std::byte> bytes) {
  const auto staging = std::make_unique_for_overwrite<Word[]>(staging_bytes / sizeof(Word));
  while (!bytes.empty()) {
    const std::span words(staging.get(), std::min<std::size_t>(bytes.size(), staging_bytes) / sizeof(Word));
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i] = load<Word, true>(bytes.data() + i * sizeof(Word));
    writer.write_stored(first, std::as_bytes(words));
    first += std::ssize(words);
    bytes = bytes.subspan(words.size_bytes());
  }
}

}  // namespace

Format output_format(const std::string& path) {
  const std::string name = lower_case(path);
  if (name.ends_with(".npy")) return Format::npy;
  if (name.ends_with(".fits") || name.ends_with(".fit") || name.ends_with(".fts")) return Format::fits;
  throw Error(fmt::format("{}: an output's name must end in .fits, .fit, .fts or .npy", path));
}

Writer::Writer(const std::string& path, const Shape& shape, const StoredType& type, const Header& header,
               Existing existing)
    : format_(output_format(path)),
      type_(type),
      size_(element_count(shape)),
      bytes_left_(size_ * type.bytes),
      file_(path, existing) {
  std::string preamble;
  try {
    preamble = format_ == Format::fits ? fits_preamble(shape, type, header) : npy_preamble(shape, type);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
  file_.write(preamble);
  data_start_ = std::ssize(preamble);
  type_.big_endian = format_ == Format::fits || host_is_big_endian;
  // Now, so that a job with several outputs does not run out of room between their commits.
  const std::string trailer = format_ == Format::fits ? fits_trailer(shape, type, header) : "";
  file_.write_at(data_start_ + bytes_left_, std::as_bytes(std::span(trailer)));
}

void Writer::write_bytes(const StoredType& type, Index first, std::span<const std::byte> bytes) {
  if (type.kind != type_.kind || type.bytes != type_.bytes) {
    throw Error(fmt::format("{}: given {} values for a file of {}", file_.path(), type.name(), type_.name()));
  }
  if (type_.big_endian == host_is_big_endian) {
    write_stored(first, bytes);
  } else if (type.bytes == 2) {
    write_swapped<std::uint16_t>(*this, first, bytes);
  } else if (type.bytes == 4) {
    write_swapped<std::uint32_t>(*this, first, bytes);
  } else {
    write_swapped<std::uint64_t>(*this, first, bytes);
  }
}

void Writer::write_stored(Index first, std::span<const std::byte> bytes) {
  const Index count = std::ssize(bytes) / type_.bytes;
  if (std::ssize(bytes) > bytes_left_ || first < 0 || first > size_ - count) {
    throw Error(fmt::format("{}: given more elements than its shape holds", file_.path()));
  }
  file_.write_at(data_start_ + first * type_.bytes, bytes);
  bytes_left_ -= std::ssize(bytes);
  next_ = first + count;
}

void Writer::commit() {
  if (bytes_left_ > 0) {
    throw Error(fmt::format("{}: {} elements were never written", file_.path(), bytes_left_ / type_.bytes));
  }
  file_.commit();
}

}  // namespace clkit::io
