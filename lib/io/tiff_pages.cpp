#include "tiff_pages.hpp"

#include <fmt/format.h>

#include <limits>
#include <utility>

#include "clkit/error.hpp"
#include "decode.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

constexpr Index any_size = std::numeric_limits<Index>::max();

std::string describe(const TiffPixels& pixels) {
  return fmt::format("{} {}{}", to_string({pixels.rows, pixels.columns}), pixels.type().name(),
                     pixels.colours > 1 ? fmt::format(" in {} colours", pixels.colours) : "");
}

TiffPixels pixels_of(const TiffHandle& tiff) {
  TiffPixels pixels{
      tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH), tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
      tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL), tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)};
  const int format = tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const auto bits_among = [&](auto... counts) { return ((pixels.bits == counts) || ...); };
  if (format == SAMPLEFORMAT_IEEEFP && bits_among(16, 32, 64)) {
    pixels.kind = NumberKind::real;
  } else if (format == SAMPLEFORMAT_COMPLEXIEEEFP && bits_among(64, 128)) {
    pixels.kind = NumberKind::complex;
  } else if (format == SAMPLEFORMAT_INT && bits_among(8, 16, 32, 64)) {
    pixels.kind = NumberKind::signed_integer;
  } else if ((format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID) && pixels.bits > 0 &&
             (pixels.bits <= 16 || bits_among(32, 64))) {
    pixels.kind = pixels.bits == 1 ? NumberKind::boolean : NumberKind::unsigned_integer;
  } else {
    throw Error(fmt::format("samples of {} bits in SampleFormat {} are not supported", pixels.bits, format));
  }
  if (tiff.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1)
    throw Error("volumes in one page (ImageDepth) are not supported");
  check_holds({pixels.colours, pixels.rows, pixels.columns}, pixels.type().bytes, any_size);
  return pixels;
}

TiffPage layout_of(TiffHandle& tiff, const TiffPixels& pixels, Index number) {
  const auto compression = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION);
  if (!TIFFIsCODECConfigured(compression))
    throw Error(fmt::format("compression {} is not supported by this libtiff", compression));
  TiffPage page{number, static_cast<Index>(TIFFCurrentDirOffset(tiff.get()))};
  page.tiled = TIFFIsTiled(tiff.get());
  page.compressed = compression != COMPRESSION_NONE;
  page.interleaved =
      pixels.colours > 1 && tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG;
  page.chunk_rows = page.tiled
                        ? tiff.field<std::uint32_t>(TIFFTAG_TILELENGTH)
                        : std::min<Index>(tiff.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), pixels.rows);
  page.chunk_columns = page.tiled ? tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : pixels.columns;
  page.chunk_row_bytes =
      ceil_div(page.chunk_columns * (page.interleaved ? pixels.colours : 1) * pixels.bits, 8);
  if (page.chunk_rows < 1 || page.chunk_columns < 1) throw Error("damaged: its strips or tiles are empty");
  if (page.chunk_row_bytes > largest_tiff_row / (page.tiled ? page.chunk_rows : 1) ||
      pixels.columns * pixels.type().bytes > largest_tiff_row) {
    throw Error(fmt::format("a tile or row of over {} MiB is not supported", largest_tiff_row >> 20));
  }
  ask_for_plain_colours(tiff);
  const auto decoded = page.tiled ? TIFFTileSize64(tiff.get()) : TIFFStripSize64(tiff.get());
  tiff.check(static_cast<Index>(decoded) == page.chunk_bytes(),
             "subsampled or encoded colours are not supported");
  return page;
}

/// Checks the current page's chunks, and returns where its planes start if they are plain bytes.
std::vector<Index> check_chunks(TiffHandle& tiff, const TiffPixels& pixels, const TiffPage& page,
                                Index file_size) {
  const Index per_plane =
      ceil_div(pixels.rows, page.chunk_rows) * ceil_div(pixels.columns, page.chunk_columns);
  const Index count = per_plane * (page.interleaved ? 1 : pixels.colours);
  bool plain = !page.tiled && !page.compressed && !page.interleaved && pixels.bits % 8 == 0 &&
               tiff.field<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
  std::vector<Index> starts;
  for (Index chunk = 0; chunk < count; ++chunk) {
    const Index top = chunk % per_plane * page.chunk_rows;
    const std::uint64_t start = TIFFGetStrileOffset(tiff.get(), static_cast<std::uint32_t>(chunk));
    std::uint64_t length = TIFFGetStrileByteCount(tiff.get(), static_cast<std::uint32_t>(chunk));
    tiff.check(start > 0 && length > 0, "truncated or unfinished: a strip or tile is missing");
    if (!page.compressed)
      length = page.tiled ? page.chunk_bytes()
                          : std::min(page.chunk_rows, pixels.rows - top) * page.chunk_row_bytes;
    if (std::cmp_greater(start, file_size) || length > file_size - start) {
      throw Error(fmt::format("truncated: it needs {} bytes from byte {}, but the file holds {}", length,
                              start, file_size));
    }
    if (top == 0) starts.push_back(static_cast<Index>(start));
    plain = plain && static_cast<Index>(start) - starts.back() == top * page.chunk_row_bytes;
  }
  return plain ? starts : std::vector<Index>{};
}

/// The text between `before` and the next `end`; empty if there is none.
std::string_view between(std::string_view text, std::string_view before, char end) {
  const auto start = text.find(before);
  if (start == text.npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find(end));
}

/// The shape that tifffile or ImageJ states in the first page's description, colours first. Else empty.
Shape stated_shape(std::string_view description, const Shape& page_shape, bool interleaved) {
  Shape shape;
  if (description.starts_with("ImageJ=")) {
    const auto count = [&](std::string_view key) {
      return parse_integer(between(description, key, '\n')).value_or(1);
    };
    for (const char* key : {"\nframes=", "\nslices=", "\nchannels="}) {
      if (count(key) > 1) shape.push_back(count(key));
    }
    if (shape.empty() && count("\nimages=") > 1) shape.push_back(count("\nimages="));
    shape.insert(shape.end(), page_shape.begin(), page_shape.end());
  } else if (description.starts_with('{')) {
    for (const std::string_view item : split(between(description, "\"shape\": [", ']'), ','))
      shape.push_back(parse_integer(item).value_or(0));
    if (interleaved && shape.size() >= 3) std::rotate(shape.end() - 3, shape.end() - 1, shape.end());
    if (interleaved &&
        (shape.size() < 3 || !std::equal(page_shape.rbegin(), page_shape.rend(), shape.rbegin())))
      return {};
  }
  double elements = 1;
  for (const Index extent : shape) elements *= static_cast<double>(std::max<Index>(extent, 0));
  return elements >= 1 && elements < 1e17 ? shape : Shape{};
}

void set_shape(TiffContents& contents, std::string_view description, Index file_size, bool whole_file) {
  const TiffPixels& pixels = contents.pixels;
  Shape& shape = contents.info.shape = {pixels.rows, pixels.columns};
  if (pixels.colours > 1) shape.insert(shape.begin(), pixels.colours);
  const Shape stated = whole_file ? stated_shape(description, shape, contents.pages[0].interleaved) : Shape{};
  const Index page_elements = element_count(shape);
  if (contents.pages.size() > 1) shape.insert(shape.begin(), std::ssize(contents.pages));
  check_holds(shape, contents.info.type.bytes, any_size);
  if (stated.empty() || element_count(stated) % page_elements != 0) return;

  const Index stated_pages = element_count(stated) / page_elements;
  const bool may_run_on = description.starts_with("ImageJ=") || mentions(description, "\"truncated\": true");
  if (stated_pages == std::ssize(contents.pages)) {
    shape = stated;
  } else if (may_run_on && contents.pages.size() == 1 && contents.plane_starts.size() == 1) {
    // Past 4 GB, ImageJ writes one directory and lets the other pages follow the first.
    check_holds(stated, contents.info.type.bytes, file_size - contents.plane_starts[0]);
    shape = stated;
  } else if (stated_pages > std::ssize(contents.pages)) {
    contents.info.notices.push_back(fmt::format("its description tells of {} pages, but it holds {}",
                                                stated_pages, contents.pages.size()));
  }
}

/// Detectors put the exposure in the description. What only restates the layout is left out.
Header header_from(std::string_view description) {
  constexpr std::size_t longest = 8000;
  Header header;
  if (description.starts_with("ImageJ=") || description.starts_with("{\"shape\"") ||
      description.size() > longest)
    return header;
  for (const std::string_view line : split(description, '\n')) header.add_comment(line);
  return header;
}

void add_page(TiffContents& contents, TiffHandle& tiff, Index number, Index file_size) try {
  const TiffPixels pixels = pixels_of(tiff);
  if (contents.pages.empty()) contents.pixels = pixels;
  if (pixels != contents.pixels) {
    throw Error(fmt::format("is {}, but page {} is {}; --hdu N reads one page", describe(pixels),
                            contents.pages[0].number, describe(contents.pixels)));
  }
  const TiffPage& page = contents.pages.emplace_back(layout_of(tiff, pixels, number));
  if (contents.pages.size() == 1) {
    const TIFFCodec* const codec = TIFFFindCODEC(tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION));
    contents.info.layout =
        fmt::format("{}{} {}", TIFFIsBigTIFF(tiff.get()) ? "BigTIFF, " : "",
                    page.compressed ? codec->name : "uncompressed", page.tiled ? "tiles" : "strips");
  }
  for (const Index start : check_chunks(tiff, pixels, page, file_size))
    contents.plane_starts.push_back(start);
} catch (const Error& error) {
  throw Error(fmt::format("page {}: {}", number, error.what()));
}

}  // namespace

StoredType TiffPixels::type() const {
  return {kind, static_cast<int>(ceil_div(bits, 8)), host_is_big_endian};
}

TiffStorage storage_of(const InputFile& file) {
  return {file.size(), [&file](Index position, std::span<std::byte> out) { file.read(position, out); }};
}

void ask_for_plain_colours(TiffHandle& tiff) {
  if (tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG)
    TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
}

TiffContents survey_tiff(const std::string& path, const InputFile& file, const ReadOptions& options) {
  TiffHandle tiff(storage_of(file), "rc");  // 'c' keeps the strips as the file has them
  const char* const text = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION);
  const std::string description = text ? text : "";
  const auto wanted = parse_integer(options.hdu);
  TiffContents contents{{path, {}, {}, header_from(description)}};
  Index number = 0;
  for (;; ++number) {
    const bool is_extra = number > 0 && (tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) &
                                         (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
    if (wanted ? *wanted == number : !is_extra) add_page(contents, tiff, number, file.size());
    if (wanted == number || TIFFLastDirectory(tiff.get())) break;
    tiff.check(TIFFReadDirectory(tiff.get()),
               fmt::format("truncated or damaged: page {} cannot be read", number + 1));
  }
  if (contents.pages.empty())
    throw Error(fmt::format("has no page {}, only pages 0 to {}", options.hdu, number));

  FileInfo& info = contents.info;
  info.format = Format::tiff;
  info.has_other_data = wanted && (number > 0 || !TIFFLastDirectory(tiff.get()));
  info.type = contents.pixels.type();
  if (std::ssize(contents.plane_starts) != std::ssize(contents.pages) * contents.pixels.colours)
    contents.plane_starts.clear();
  if (!contents.plane_starts.empty()) info.type.big_endian = TIFFIsBigEndian(tiff.get());
  set_shape(contents, description, file.size(), !wanted);
  if (const Index extras = number + 1 - std::ssize(contents.pages); extras > 0 && !wanted)
    info.notices.push_back(
        fmt::format("{} of its {} pages are thumbnails or masks, and are left out", extras, number + 1));
  if (contents.pages[0].interleaved) {
    if (info.shape.size() > 2 && info.shape.end()[-3] == contents.pixels.colours)
      info.header.set_text("CTYPE3", "COLOUR");
    info.notices.push_back(fmt::format("its {} colours are read as planes, in shape {}",
                                       contents.pixels.colours, to_string(info.shape)));
  }
  return contents;
}

}  // namespace clkit::io
