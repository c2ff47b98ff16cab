#include "tiff_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "clkit/error.hpp"

namespace clkit::io {
namespace {

constexpr Index usual_strip_bytes = 256 << 10;
constexpr Index most_pages = 1 << 20;  // libtiff reads no more

int sample_format(NumberKind kind) {
  if (kind == NumberKind::real) return SAMPLEFORMAT_IEEEFP;
  if (kind == NumberKind::complex) return SAMPLEFORMAT_COMPLEXIEEEFP;
  return kind == NumberKind::signed_integer ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

int codec(Compression compression) {
  constexpr int codes[] = {COMPRESSION_NONE, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_LZW, COMPRESSION_ZSTD};
  return codes[static_cast<int>(compression)];
}

const Shape& checked(const Shape& shape, const StoredType& type, const std::string& path) {
  if (type.bytes > (type.kind == NumberKind::complex ? 16 : 8))
    throw Error(fmt::format("{}: {} values cannot be written as TIFF; use .npy", path, type.name()));
  const Index rows = shape.size() > 1 ? shape.end()[-2] : 1;
  if (shape.empty() || element_count(shape) < 1 || shape.back() * type.bytes > largest_tiff_row ||
      rows > std::numeric_limits<std::int32_t>::max() ||
      element_count(shape) / shape.back() / rows > most_pages) {
    throw Error(fmt::format("{}: shape {} does not fit the rows and pages of a TIFF; use .fits or .npy", path,
                            to_string(shape)));
  }
  return shape;
}

}  // namespace

TiffWriter::TiffWriter(OutputFile& file, const Shape& shape, const StoredType& type, Compression compression)
    : file_(file),
      shape_(checked(shape, type, file.path())),
      type_(type),
      compression_(compression),
      rows_(shape.size() > 1 ? shape.end()[-2] : 1),
      row_bytes_(shape.back() * type.bytes),
      strip_rows_(std::clamp<Index>(usual_strip_bytes / row_bytes_, 1, rows_)),
      pages_(element_count(shape) / shape.back() / rows_),
      tiff_(storage(), mode(), file.path()) {
  strip_.reserve(strip_rows_ * row_bytes_);
  start_page();
  if (compression_ == Compression::none) lay_out();
}

// The pixels are one block, which write() fills and other programs can map. All directories follow it.
void TiffWriter::lay_out() {
  directories_end_ = data_start + pages_ * rows_ * row_bytes_;
  while (rows_done_ < pages_ * rows_) {
    tiff_.end() = data_start + rows_done_ * row_bytes_;
    add_strip();
  }
}

TiffStorage TiffWriter::storage() {
  const auto write = [this](Index position, std::span<const std::byte> bytes) {
    const bool is_gap = compression_ == Compression::none && bytes.data() == strip_.data();
    if (!is_gap && !abandoned_) file_.write_at(position, bytes);
  };
  return {0, [this](Index position, std::span<std::byte> out) { file_.read_at(position, out); }, write};
}

// Fewer programs read BigTIFF, so it is used only if the file might pass 4 GiB. LZW can add half to noise.
const char* TiffWriter::mode() const {
  const Index pixels = pages_ * rows_ * row_bytes_;
  const Index directories = pages_ * (512 + 64 * ceil_div(rows_, strip_rows_)) + 4096;
  return pixels + (compression_ == Compression::none ? 0 : pixels / 2) + directories < (Index{1} << 32)
             ? "w"
             : "w8";
}

Index TiffWriter::next_strip_bytes() const {
  return std::min(strip_rows_, rows_ - rows_done_ % rows_) * row_bytes_;
}

void TiffWriter::start_page() {
  const auto set = [&](std::uint32_t tag, Index value) {
    tiff_.check(TIFFSetField(tiff_.get(), tag, static_cast<std::uint32_t>(value)),
                "cannot write a page's tags");
  };
  set(TIFFTAG_IMAGEWIDTH, shape_.back());
  set(TIFFTAG_IMAGELENGTH, rows_);
  set(TIFFTAG_BITSPERSAMPLE, 8 * type_.bytes);
  set(TIFFTAG_SAMPLESPERPIXEL, 1);
  set(TIFFTAG_SAMPLEFORMAT, sample_format(type_.kind));
  set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_ROWSPERSTRIP, strip_rows_);
  tiff_.check(TIFFIsCODECConfigured(static_cast<std::uint16_t>(codec(compression_))),
              "this libtiff lacks that compression");
  set(TIFFTAG_COMPRESSION, codec(compression_));
  if (compression_ != Compression::none && type_.is_integer() && type_.bytes <= 4)
    set(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
  // Measured data hold noise, on which a longer search gains little.
  if (compression_ == Compression::deflate) set(TIFFTAG_ZIPQUALITY, 2);
  if (compression_ == Compression::zstd) set(TIFFTAG_ZSTD_LEVEL, 1);
  if (rows_done_ > 0) return;
  // In tifffile's form, so that it restores the axes too.
  TIFFSetField(tiff_.get(), TIFFTAG_IMAGEDESCRIPTION,
               fmt::format("{{\"shape\": [{}]}}", fmt::join(shape_, ", ")).c_str());
}

void TiffWriter::add_strip() {
  const Index bytes = next_strip_bytes();
  const auto put = compression_ == Compression::none ? TIFFWriteRawStrip : TIFFWriteEncodedStrip;
  tiff_.check(put(tiff_.get(), static_cast<std::uint32_t>(rows_done_ % rows_ / strip_rows_), strip_.data(),
                  bytes) == bytes,
              "cannot write a strip");
  strip_.clear();
  rows_done_ += bytes / row_bytes_;
  if (rows_done_ % rows_ != 0) return;
  tiff_.end() = std::max(tiff_.end(), directories_end_);
  tiff_.check(TIFFWriteDirectory(tiff_.get()), "cannot write a page's directory");
  directories_end_ = tiff_.end();
  if (rows_done_ < pages_ * rows_) start_page();
}

void TiffWriter::write(Index offset, std::span<const std::byte> bytes) {
  if (compression_ == Compression::none) return file_.write_at(data_start + offset, bytes);
  if (offset != rows_done_ * row_bytes_ + std::ssize(strip_))
    throw Error(file_.path() + ": a compressed file must be written in order");
  while (!bytes.empty()) {
    const auto part = bytes.first(std::min(std::ssize(bytes), next_strip_bytes() - std::ssize(strip_)));
    strip_.insert(strip_.end(), part.begin(), part.end());
    if (std::ssize(strip_) == next_strip_bytes()) add_strip();
    bytes = bytes.subspan(part.size());
  }
}

}  // namespace clkit::io
