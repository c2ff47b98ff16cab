#pragma once

#include <string>
#include <string_view>

#include "clkit/io/reader.hpp"
#include "input_file.hpp"

namespace clkit::io {

constexpr std::string_view fits_magic = "SIMPLE  =";
constexpr std::string_view gzip_magic = "\x1f\x8b";
constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::string_view tiff_magics[] = {{"II*\0", 4}, {"MM\0*", 4}, {"II+\0", 4}, {"MM\0+", 4}};
constexpr std::string_view wav_magics[] = {"RIFF", "RIFX", "RF64"};
constexpr Index fits_block_bytes = 2880;

/// The format of a file that starts with these bytes. Throws if it is none of them.
Format input_format(std::string_view start);

// `path` is the name that the user knows, which for an inflated file is not that of `file`.
std::unique_ptr<Reader> open_by_content(const std::string& path, InputFile file, const ReadOptions& options);
std::unique_ptr<Reader> open_gzip(const std::string& path, const ReadOptions& options);
std::unique_ptr<Reader> open_fits(const std::string& path, InputFile file, const ReadOptions& options);
std::unique_ptr<Reader> open_tiff(const std::string& path, InputFile file, const ReadOptions& options);
std::unique_ptr<Reader> open_npy(const std::string& path, InputFile file);
std::unique_ptr<Reader> open_audio(const std::string& path, const InputFile& file);

/// How FITS stores values of this type. Throws if it cannot.
StoredType fits_storage(const StoredType& type);

/// All that comes before the first element.
std::string fits_preamble(const Shape& shape, const StoredType& type, const Header& header);
std::string npy_preamble(const Shape& shape, const StoredType& type);
/// All that comes after the last: padding, and the BEAMS table if there is one.
std::string fits_trailer(const Shape& shape, const StoredType& type, const Header& header);
/// The cards, END and padding.
std::string fits_header_blocks(const Header& header);

/// Whether a card describes how pixels are stored, so that it would be wrong in any other file.
bool is_storage_card(const Card& card);
/// Whether a card describes the table that holds a tile-compressed image.
bool is_tile_table_card(const Card& card);

struct NpyHeader {
  Shape shape;
  StoredType type;
  bool fortran_order = false;
};

/// Reads the Python dictionary at the start of a .npy file.
NpyHeader parse_npy_header(std::string_view text);

}  // namespace clkit::io
