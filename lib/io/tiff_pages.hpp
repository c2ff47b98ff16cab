#pragma once

#include <optional>
#include <vector>

#include "clkit/io/reader.hpp"
#include "input_file.hpp"
#include "tiff_handle.hpp"

namespace clkit::io {

/// How one page is cut into chunks, which are its strips or tiles.
struct TiffPage {
  Index number = 0;
  Index directory = 0;  ///< Its position in the file.
  Index chunk_rows = 0;
  Index chunk_columns = 0;
  Index chunk_row_bytes = 0;
  bool tiled = false;
  bool compressed = false;
  bool interleaved = false;  ///< A chunk holds all colours of its pixels, not one.

  Index chunk_bytes() const { return chunk_rows * chunk_row_bytes; }
};

/// What the pages of one array have in common.
struct TiffPixels {
  Index rows = 0;
  Index columns = 0;
  Index colours = 1;
  int bits = 0;
  NumberKind kind = NumberKind::unsigned_integer;

  /// In the host's byte order, with odd bit counts widened.
  StoredType type() const;
  bool operator==(const TiffPixels&) const = default;
};

/// The array in a TIFF file: a plane for each colour of each page.
struct TiffContents {
  FileInfo info;
  TiffPixels pixels = {};
  std::vector<TiffPage> pages = {};
  /// Where each plane starts, if all lie in the file as plain bytes in `info.type`. Otherwise empty.
  std::vector<Index> plane_starts = {};
};

TiffStorage storage_of(const InputFile& file);

/// Reads every page's directory, and checks that the file holds the pixels they point to.
TiffContents survey_tiff(const std::string& path, const InputFile& file, const ReadOptions& options);

/// Makes libtiff hand over the current page's colours as they would be shown, where it can.
void ask_for_plain_colours(TiffHandle& tiff);

}  // namespace clkit::io
