#include "clkit/io/writer.hpp"

#include <fmt/format.h>

#include <utility>

#include "clkit/error.hpp"
#include "decode.hpp"
#include "formats.hpp"
#include "text.hpp"
#include "tiff_writer.hpp"

namespace clkit::io {
namespace {

template <class Word>
void write_for_fits(Writer& writer, Index first, std::span<const std::byte> bytes) {
  // An offset of half the range flips the top bit, which comes first in the file.
  const std::array<std::byte, sizeof(Word)> top_bit{std::byte{0x80}};
  const Word flip = writer.stored_type().zero != 0 ? std::bit_cast<Word>(top_bit) : 0;
  const auto staging = std::make_unique_for_overwrite<Word[]>(staging_bytes / sizeof(Word));
  while (!bytes.empty()) {
    const std::span words(staging.get(), std::min<std::size_t>(bytes.size(), staging_bytes) / sizeof(Word));
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i] = load<Word, !host_is_big_endian>(bytes.data() + i * sizeof(Word)) ^ flip;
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
  if (name.ends_with(".tif") || name.ends_with(".tiff")) return Format::tiff;
  throw Error(fmt::format("{}: an output's name must end in .fits, .fit, .fts, .tif, .tiff or .npy", path));
}

Writer::Writer(const std::string& path, const Shape& shape, const StoredType& type, const Header& header,
               Existing existing, Compression compression)
    : type_{type.kind, type.bytes},
      stored_type_{type.kind, type.bytes, host_is_big_endian},
      size_(element_count(shape)),
      bytes_left_(size_ * type.bytes),
      file_(path, existing) {
  const Format format = output_format(path);
  if (format == Format::tiff) {
    tiff_ = std::make_unique<TiffWriter>(file_, shape, type, compression);
    data_start_ = TiffWriter::data_start;
    needs_room_ = compression == Compression::none;
    return;
  }
  std::string preamble;
  try {
    if (compression != Compression::none) throw Error("only TIFF files can be compressed");
    if (format == Format::fits) stored_type_ = fits_storage(type);
    preamble =
        format == Format::fits ? fits_preamble(shape, stored_type_, header) : npy_preamble(shape, type);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
  file_.write(preamble);
  data_start_ = std::ssize(preamble);
  needs_room_ = true;
  // Now, so that a job with several outputs does not run out of room between their commits.
  const std::string trailer = format == Format::fits ? fits_trailer(shape, type, header) : "";
  file_.write_at(data_start_ + bytes_left_, std::as_bytes(std::span(trailer)));
}

Writer::Writer(const std::string& path, const Shape& shape, const StoredType& type, const Unfinished& file,
               Index data_start)
    : type_{type.kind, type.bytes},
      stored_type_(output_format(path) == Format::fits
                       ? fits_storage(type)
                       : StoredType{type.kind, type.bytes, host_is_big_endian}),
      size_(element_count(shape)),
      bytes_left_(size_ * type.bytes),
      data_start_(data_start),
      file_(path, file) {}

Writer::~Writer() = default;

void Writer::check_type(const StoredType& type) const {
  if (type == type_) return;
  throw Error(fmt::format("{}: given {} values for a file of {}", file_.path(), type.name(), type_.name()));
}

void Writer::write_values(Index first, std::span<const std::byte> bytes) {
  if (stored_type_.big_endian == host_is_big_endian && stored_type_.zero == 0)
    return write_stored(first, bytes);
  constexpr std::array by_log2_size{write_for_fits<std::uint8_t>, write_for_fits<std::uint16_t>,
                                    write_for_fits<std::uint32_t>, write_for_fits<std::uint64_t>};
  by_log2_size[std::countr_zero(static_cast<unsigned>(type_.bytes))](*this, first, bytes);
}

void Writer::write_stored(Index first, std::span<const std::byte> bytes) {
  const Index count = std::ssize(bytes) / type_.bytes;
  if (std::ssize(bytes) > bytes_left_ || first < 0 || first > size_ - count) {
    throw Error(fmt::format("{}: given more elements than its shape holds", file_.path()));
  }
  // Not before, since many writers are made only to check their names.
  if (std::exchange(needs_room_, false)) file_.expect(data_start_ + size_ * type_.bytes);
  const Index offset = first * type_.bytes;
  tiff_ ? tiff_->write(offset, bytes) : file_.write_at(data_start_ + offset, bytes);
  bytes_left_ -= std::ssize(bytes);
  next_ = first + count;
}

Index Writer::leave() {
  file_.commit();
  return size_ * type_.bytes - bytes_left_;
}

void Writer::commit() {
  if (bytes_left_ < 0) throw Error(fmt::format("{}: given more elements than its shape holds", file_.path()));
  if (bytes_left_ > 0) {
    throw Error(fmt::format("{}: {} elements were never written", file_.path(), bytes_left_ / type_.bytes));
  }
  tiff_.reset();
  file_.commit();
}

}  // namespace clkit::io
