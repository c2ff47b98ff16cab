#pragma once

#include <fitsio.h>
#include <fmt/format.h>

#include <memory>

#include "clkit/io/reader.hpp"
#include "input_file.hpp"

// What CFITSIO tells of a file: its headers and tables.
namespace clkit::io {

using FitsHandle = std::unique_ptr<fitsfile, void (*)(fitsfile*)>;

void check(int status, std::string_view problem);
FitsHandle open_handle(const std::string& path);

struct Hdu {
  int number = 0;
  Header header = {};
  Shape shape = {};  // empty unless it has pixels
  int bitpix = 0;
  bool tiled = false;
  Index data_start = 0;
  Index data_end = 0;

  std::string name() const { return header.text("EXTNAME").value_or(number == 0 ? "PRIMARY" : ""); }
  std::string label() const {
    return name().empty() ? std::to_string(number) : fmt::format("{} ({})", number, name());
  }
};

/// Stops at the first header that cannot be read, so that padding or damage after the image does no harm.
std::vector<Hdu> list_hdus(fitsfile* fits, const InputFile& file);

/// Random groups, as UVFITS has them.
inline bool holds_groups(const Hdu& hdu) {
  return hdu.header.text("GROUPS") == "T" && hdu.header.text("NAXIS1") == "0";
}

StoredType stored_type(const Hdu& hdu);

/// The number of a column of `table`, which becomes the current HDU; 0 if there is none. Throws if the table
/// is truncated.
int find_column(fitsfile* fits, const Hdu& table, std::string name);
/// Row after row. Empty if there is no such column; throws unless each cell holds `per_row` numbers.
std::vector<double> column_numbers(fitsfile* fits, const Hdu& table, const std::string& name,
                                   Index per_row = 1);

}  // namespace clkit::io
