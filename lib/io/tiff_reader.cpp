#include <fmt/format.h>

#include <atomic>
#include <deque>
#include <future>
#include <thread>

#include "clkit/error.hpp"
#include "decode.hpp"
#include "formats.hpp"
#include "plain_reader.hpp"
#include "tiff_pages.hpp"

namespace clkit::io {
namespace {

constexpr Index usual_window_bytes = 8 << 20;
constexpr Index largest_window_bytes = 64 << 20;
constexpr Index largest_whole_strip = 8 << 20;  // longer ones are unpacked row by row
constexpr Index bytes_a_thread = 256 << 10;

bool has_long_strips(const TiffPage& page) { return !page.tiled && page.chunk_bytes() > largest_whole_strip; }

/// Some rows of one strip or tile, in one colour, and where they go.
struct Piece {
  const TiffPage* page;
  Index colour;
  Index top;
  Index rows;
  Index left;
  std::byte* out;
};

template <std::size_t bytes>
void gather(const std::byte* from, Index step, Index count, std::byte* to) {
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * bytes, from + i * step * bytes, bytes);
}

constexpr std::array gather_by_log2_size{gather<1>, gather<2>, gather<4>, gather<8>, gather<16>};

/// Samples of an odd number of bits are packed from the high bit down, whatever the file's byte order.
template <class T>
void widen(const std::byte* from, int bits, Index first, Index step, Index count, std::byte* to) {
  for (Index i = 0; i < count; ++i) {
    const Index start = (first + i * step) * bits;
    const Index end = start + bits;
    unsigned word = 0;
    for (Index byte = start / 8; byte * 8 < end; ++byte)
      word = word << 8 | std::to_integer<unsigned>(from[byte]);
    const auto value = static_cast<T>(word >> (-end & 7) & ((1U << bits) - 1));
    std::memcpy(to + i * sizeof(T), &value, sizeof(T));
  }
}

/// One thread's libtiff handle and buffer.
class Unpacker {
 public:
  Unpacker(TiffStorage storage, const TiffPixels& pixels)
      : tiff_(std::move(storage), "rcO"), pixels_(pixels) {}

  void unpack(const Piece& piece) try {
    const TiffPage& page = *piece.page;
    if (page_ != &page) turn_to(page);
    const auto plane = static_cast<std::uint16_t>(page.interleaved ? 0 : piece.colour);
    if (has_long_strips(page)) return unpack_rows(piece, plane);
    buffer_.resize(page.chunk_bytes());
    const auto top = static_cast<std::uint32_t>(piece.top);
    TIFF* const tiff = tiff_.get();
    const Index unpacked =
        page.tiled ? TIFFReadEncodedTile(
                         tiff, TIFFComputeTile(tiff, static_cast<std::uint32_t>(piece.left), top, 0, plane),
                         buffer_.data(), page.chunk_bytes())
                   : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), buffer_.data(),
                                          page.chunk_bytes());
    const Index skipped = piece.top % page.chunk_rows;
    check(unpacked >= (skipped + piece.rows) * page.chunk_row_bytes);
    for (Index row = 0; row < piece.rows; ++row)
      copy_row(&buffer_[(skipped + row) * page.chunk_row_bytes], piece, row);
  } catch (const Error&) {
    page_ = nullptr;
    throw;
  }

 private:
  void check(bool succeeded) {
    if (!succeeded || tiff_.has_complaint())
      tiff_.check(false, fmt::format("page {}: the pixels are damaged", page_->number));
  }

  void turn_to(const TiffPage& page) {
    tiff_.check(TIFFSetSubDirectory(tiff_.get(), page.directory),
                fmt::format("page {} cannot be read", page.number));
    ask_for_plain_colours(tiff_);
    const Index bytes = page.tiled ? TIFFTileSize(tiff_.get()) : TIFFScanlineSize(tiff_.get());
    tiff_.check(bytes == (page.tiled ? page.chunk_bytes() : page.chunk_row_bytes),
                "changed while it was being read");
    page_ = &page;
    next_row_ = 0;
  }

  // A codec cannot skip: it goes on from where it stopped, or from the top of the strip.
  void unpack_rows(const Piece& piece, std::uint16_t plane) {
    const Index strip_top = piece.top - piece.top % page_->chunk_rows;
    if (plane != plane_ || next_row_ > piece.top || next_row_ < strip_top) next_row_ = strip_top;
    plane_ = plane;
    buffer_.resize(page_->chunk_row_bytes);
    for (; next_row_ < piece.top + piece.rows; ++next_row_) {
      check(TIFFReadScanline(tiff_.get(), buffer_.data(), static_cast<std::uint32_t>(next_row_), plane) > 0);
      if (next_row_ >= piece.top) copy_row(buffer_.data(), piece, next_row_ - piece.top);
    }
  }

  void copy_row(const std::byte* from, const Piece& piece, Index row) const {
    const unsigned bytes = pixels_.type().bytes;
    const Index count = std::min(page_->chunk_columns, pixels_.columns - piece.left);
    const Index first = page_->interleaved ? piece.colour : 0;
    const Index step = page_->interleaved ? pixels_.colours : 1;
    std::byte* const to = piece.out + row * pixels_.columns * bytes;
    if (pixels_.bits % 8 != 0) {
      (bytes == 1 ? widen<std::uint8_t> : widen<std::uint16_t>)(from, pixels_.bits, first, step, count, to);
    } else if (step > 1) {
      gather_by_log2_size[std::countr_zero(bytes)](from + first * bytes, step, count, to);
    } else {
      std::memcpy(to, from, count * bytes);
    }
  }

  TiffHandle tiff_;
  TiffPixels pixels_;
  const TiffPage* page_ = nullptr;
  Index next_row_ = 0;
  std::uint16_t plane_ = 0;
  std::vector<std::byte> buffer_;
};

/// Unpacks a window of whole rows at a time, on several threads. Rows count on through colours and pages.
class ChunkReader final : public Reader {
 public:
  ChunkReader(TiffContents contents, InputFile file)
      : Reader(std::move(contents.info)),
        file_(std::move(file)),
        pixels_(contents.pixels),
        pages_(std::move(contents.pages)) {
    const auto is_thin = [&](const TiffPage& page) {
      return page.chunk_rows == 1 || page.chunk_rows * pixels_.columns <= 1 << 17;
    };
    if (std::ranges::all_of(pages_, is_thin)) mutable_info().access = Access::any_order;
  }

 private:
  void read_elements(Index first, Index count, Destination out) override {
    const StoredType& type = info().type;
    const Index columns = pixels_.columns;
    for (Index done = 0; done < count;) {
      const Index row = (first + done) / columns;
      if (row < window_top_ || row >= window_end_) fill_window(row, ceil_div(first + count, columns));
      const Index length = std::min(count - done, window_end_ * columns - first - done);
      decode(type, &window_[(first + done - window_top_ * columns) * type.bytes], length,
             advanced(out, type, done));
      done += length;
    }
  }

  // It ends with a strip or a row of tiles where it can, so that reading on unpacks nothing twice.
  void fill_window(Index top, Index wanted_end) {
    const Index row_bytes = pixels_.columns * info().type.bytes;
    std::vector<Piece> bands;
    Index end = top;
    while (end < wanted_end && (end - top) * row_bytes < usual_window_bytes) {
      const Index plane = end / pixels_.rows;
      const Index y = end % pixels_.rows;
      const TiffPage& page = pages_[plane / pixels_.colours];
      const Index most = (has_long_strips(page) ? usual_window_bytes / 4 : largest_window_bytes) / row_bytes;
      const Index rows =
          std::min({page.chunk_rows - y % page.chunk_rows, pixels_.rows - y, std::max<Index>(most, 1)});
      bands.push_back({&page, plane % pixels_.colours, y, rows, 0, nullptr});
      end += rows;
    }
    window_end_ = window_top_ = top;
    if (const Index bytes = (end - top) * row_bytes; bytes > window_capacity_) {
      window_.reset();
      window_capacity_ = 0;
      window_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
      window_capacity_ = bytes;
    }
    std::vector<Piece> pieces;
    std::byte* out = window_.get();
    for (Piece piece : bands) {
      for (; piece.left < pixels_.columns; piece.left += piece.page->chunk_columns) {
        piece.out = out + piece.left * info().type.bytes;
        pieces.push_back(piece);
      }
      out += piece.rows * row_bytes;
    }
    unpack(pieces, (end - top) * row_bytes);
    window_end_ = end;
  }

  void unpack(const std::vector<Piece>& pieces, Index bytes) {
    static const Index cores = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
    Index threads = std::min({cores, std::ssize(pieces), ceil_div(bytes, bytes_a_thread)});
    for (const Piece& piece : pieces) {
      threads = has_long_strips(*piece.page)
                    ? 1
                    : std::clamp<Index>(2 * largest_whole_strip / piece.page->chunk_bytes(), 1, threads);
    }
    while (std::ssize(unpackers_) < threads) {
      TiffStorage storage = storage_of(file_);
      // Otherwise libtiff would load a long strip whole.
      if (unpackers_.empty() && std::ranges::any_of(pages_, has_long_strips))
        storage.mapping = file_.mapped();
      unpackers_.emplace_back(std::move(storage), pixels_);
    }
    std::atomic<std::size_t> next = 0;
    const auto work = [&](Index thread) {
      for (std::size_t n = next++; n < pieces.size(); n = next++) unpackers_[thread].unpack(pieces[n]);
    };
    std::vector<std::future<void>> others;
    for (Index thread = 1; thread < threads; ++thread)
      others.push_back(std::async(std::launch::async, work, thread));
    work(0);
    for (std::future<void>& other : others) other.get();
    file_.release_pages();
  }

  InputFile file_;
  TiffPixels pixels_;
  std::vector<TiffPage> pages_;
  std::deque<Unpacker> unpackers_;
  std::unique_ptr<std::byte[]> window_;
  Index window_capacity_ = 0;
  Index window_top_ = 0;
  Index window_end_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_tiff(const std::string& path, InputFile file, const ReadOptions& options) {
  TiffContents contents = survey_tiff(path, file, options);
  if (contents.plane_starts.empty())
    return std::make_unique<ChunkReader>(std::move(contents), std::move(file));
  return std::make_unique<PlainReader>(std::move(contents.info), std::move(file),
                                       std::move(contents.plane_starts));
}

}  // namespace clkit::io
