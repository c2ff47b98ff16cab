#include <fmt/format.h>

#include "boxes.hpp"
#include "clkit/error.hpp"
#include "decode.hpp"
#include "formats.hpp"
#include "plain_reader.hpp"

namespace clkit::io {
namespace {

constexpr Index tile = 64;  // Fortran order is transposed in squares that stay in the cache

// Copies one column, contiguous in the file, into a row-major tile.
template <std::size_t bytes>
void copy_column(const std::byte* from, Index count, std::byte* to) {
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * tile * bytes, from + i * bytes, bytes);
}

constexpr std::array copy_column_by_log2_size{copy_column<1>, copy_column<2>,  copy_column<4>,
                                              copy_column<8>, copy_column<16>, copy_column<32>};

/// Fortran order, with two axes or more that are longer than 1.
class FortranReader final : public Reader {
 public:
  FortranReader(const std::string& path, InputFile file, const NpyHeader& header, Index data_start)
      : Reader({path, header.shape, header.type}), file_(std::move(file)), data_start_(data_start) {
    mutable_info().access = Access::any_order;
    mutable_info().layout = "Fortran order";
    Index stride = header.type.bytes;
    for (const Index extent : header.shape) {
      if (extent == 1) continue;
      long_axes_.push_back(extent);
      strides_.push_back(stride);
      stride *= extent;
    }
  }

 private:
  void read_elements(Index first, Index count, Destination out) override {
    const StoredType& type = info().type;
    for_each_box(long_axes_, first, count,
                 [&](const Box& box, Index done) { read_transposed(box, advanced(out, type, done)); });
    file_.release_pages();
  }

  // The first axis is contiguous in the file and the last in `out`; those between are taken one by one.
  void read_transposed(const Box& box, Destination out) {
    const Index rows = box.extent.front();
    const Index columns = box.extent.back();
    const Index row_length = element_count(box.extent) / rows;
    for (Index between = 0; between < row_length / columns; ++between) {
      Index offset =
          data_start_ + box.corner.front() * strides_.front() + box.corner.back() * strides_.back();
      Index rest = between;
      for (auto axis = strides_.size() - 2; axis > 0; rest /= box.extent[axis--]) {
        offset += (box.corner[axis] + rest % box.extent[axis]) * strides_[axis];
      }
      transpose(file_.mapped() + offset, rows, columns, advanced(out, info().type, between * columns),
                row_length);
    }
  }

  void transpose(const std::byte* from, Index rows, Index columns, Destination out, Index row_length) {
    const StoredType& type = info().type;
    const auto copy = copy_column_by_log2_size[std::countr_zero(static_cast<unsigned>(type.bytes))];
    tile_.resize(tile * tile * type.bytes);
    for (Index top = 0; top < rows; top += tile) {
      const Index height = std::min(tile, rows - top);
      for (Index left = 0; left < columns; left += tile) {
        const Index width = std::min(tile, columns - left);
        for (Index x = 0; x < width; ++x) {
          copy(from + top * type.bytes + (left + x) * strides_.back(), height, &tile_[x * type.bytes]);
        }
        for (Index y = 0; y < height; ++y) {
          decode(type, &tile_[y * tile * type.bytes], width,
                 advanced(out, type, (top + y) * row_length + left));
        }
      }
    }
  }

  InputFile file_;
  Index data_start_;
  // The axes longer than 1, and their strides in bytes.
  Shape long_axes_;
  Shape strides_;
  std::vector<std::byte> tile_;
};

}  // namespace

std::unique_ptr<Reader> open_npy(const std::string& path, InputFile file) {
  constexpr Index longest_header = 1 << 20;
  const std::string prefix = file.text(0, 12);
  if (prefix.size() < 12) throw Error("truncated: the file ends inside its header");
  const auto byte = [&](Index i) -> Index { return static_cast<unsigned char>(prefix[i]); };
  const Index version = byte(6);
  if (version < 1 || version > 3) throw Error(fmt::format("unknown .npy version {}", version));

  const Index text_start = version == 1 ? 10 : 12;
  Index text_length = 0;
  for (Index i = text_start; i-- > 8;) text_length = text_length << 8 | byte(i);
  const Index data_start = text_start + text_length;
  if (data_start > file.size()) throw Error("truncated: the file ends inside its header");

  const NpyHeader header = parse_npy_header(file.text(text_start, std::min(text_length, longest_header)));
  check_holds(header.shape, header.type.bytes, file.size() - data_start);
  if (header.fortran_order && std::ranges::count(header.shape, 1) + 1 < std::ssize(header.shape)) {
    return std::make_unique<FortranReader>(path, std::move(file), header, data_start);
  }
  return std::make_unique<PlainReader>(FileInfo{path, header.shape, header.type}, std::move(file),
                                       std::vector{data_start});
}

}  // namespace clkit::io
