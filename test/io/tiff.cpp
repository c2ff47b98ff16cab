#include <tiffio.h>

#include <numeric>
#include <random>

#include "clkit/io/writer.hpp"
#include "files.hpp"
#include "support/catch.hpp"

using namespace clkit;

namespace {

/// Each element holds its own number. A tile width of 0 gives strips.
void write_counting_pages(const std::string& path, const Shape& shape, int compression, int chunk_rows,
                          int tile_width) {
  TIFF* const tiff = TIFFOpen(path.c_str(), "wb");
  const int width = tile_width > 0 ? tile_width : static_cast<int>(shape[2]);
  for (Index page = 0; page < shape[0]; ++page) {
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, static_cast<int>(shape[1]));
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<int>(shape[2]));
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 32);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, compression);
    if (compression == COMPRESSION_LZW) TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    TIFFSetField(tiff, tile_width > 0 ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, chunk_rows);
    if (tile_width > 0) TIFFSetField(tiff, TIFFTAG_TILEWIDTH, tile_width);
    for (Index top = 0, number = 0; top < shape[1]; top += chunk_rows) {
      for (Index left = 0; left < shape[2]; left += width) {
        std::vector<std::uint32_t> chunk(
            (tile_width > 0 ? chunk_rows : std::min<Index>(chunk_rows, shape[1] - top)) * width);
        for (Index i = 0; i < std::ssize(chunk); ++i)
          chunk[i] = (page * shape[1] + top + i / width) * shape[2] + left + i % width;
        (tile_width > 0 ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(tiff, number++, chunk.data(),
                                                                        4 * chunk.size());
      }
    }
    TIFFWriteDirectory(tiff);
  }
  TIFFClose(tiff);
}

bool counts_from(io::Reader& reader, Index first, Index count) {
  std::vector<double> values(count);
  reader.read(first, values);
  return std::ranges::all_of(values, [&](double value) { return value == static_cast<double>(first++); });
}

}  // namespace

TEST_CASE("any range of a TIFF can be read, in any order") {
  struct Layout {
    Shape shape;
    int compression;
    int chunk_rows;
    int tile_width;
    io::Access access;
  };
  const auto layout = GENERATE(Layout{{5, 67, 131}, COMPRESSION_NONE, 10, 0, io::Access::stored},
                               Layout{{5, 670, 531}, COMPRESSION_LZW, 7, 0, io::Access::any_order},
                               Layout{{3, 700, 1031}, COMPRESSION_LZW, 256, 128, io::Access::in_order},
                               Layout{{2, 2500, 1031}, COMPRESSION_LZW, 2100, 0, io::Access::in_order});
  const Folder folder;
  write_counting_pages(folder / "a.tif", layout.shape, layout.compression, layout.chunk_rows,
                       layout.tile_width);
  const auto reader = io::open_reader(folder / "a.tif");
  REQUIRE(reader->info().shape == layout.shape);
  CHECK(reader->info().access == layout.access);
  const Index size = element_count(layout.shape);
  std::mt19937 random(2);
  for (int trial = 0; trial < 30; ++trial) {
    const Index first = random() % size;
    CHECK(counts_from(*reader, first, std::min<Index>(size - first, 1 + random() % (4 << trial % 20))));
  }
  CHECK(counts_from(*reader, 0, size));
}

TEST_CASE("a TIFF takes blocks in any order, unless it is compressed") {
  const Folder folder;
  const Shape shape{3, 301, 257};
  std::vector<float> values(element_count(shape));
  std::iota(values.begin(), values.end(), 0);
  {
    io::Writer plain(folder / "a.tif", shape, io::stored_type_of<float>());
    plain.write(100000, std::span(values).subspan(100000));
    plain.write(0, std::span(values).first(100000));
    plain.commit();
    io::Writer packed(folder / "b.tif", shape, io::stored_type_of<float>(), {}, io::Existing::refuse,
                      io::Compression::lzw);
    packed.write(std::span(values).first(100000));
    CHECK_THROWS_WITH(packed.write(100001, std::span(values).first(1)), mentions("in order"));
  }
  CHECK((read_all<float>(folder / "a.tif") == values));
  CHECK(folder.entry_count() == 1);
}

TEST_CASE("a TIFF past 4 GiB is a BigTIFF", "[.large]") {
  const Folder folder;
  const Shape shape{1025, 1024, 1024};
  io::Writer writer(folder / "a.tif", shape, io::stored_type_of<std::uint32_t>());
  std::vector<std::uint32_t> page(1 << 20);
  for (Index n = 0; n < shape[0]; ++n) {
    std::iota(page.begin(), page.end(), n << 20);
    writer.write(std::span(page));
  }
  writer.commit();
  const auto reader = io::open_reader(folder / "a.tif");
  CHECK(reader->info().layout.starts_with("BigTIFF"));
  CHECK(counts_from(*reader, element_count(shape) - 1500000, 1500000));
}
