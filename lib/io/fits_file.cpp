#include "fits_file.hpp"

#include <filesystem>

#include "clkit/error.hpp"
#include "decode.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

Hdu describe_current(fitsfile* fits, int number, int type) {
  Hdu hdu{number};
  int status = 0;
  int card_count = 0;
  fits_get_hdrspace(fits, &card_count, nullptr, &status);
  for (int n = 1; n <= card_count; ++n) {
    char record[FLEN_CARD] = "";
    fits_read_record(fits, n, record, &status);
    hdu.header.append(Card(record));
  }
  LONGLONG data_start = 0;
  LONGLONG data_end = 0;
  fits_get_hduaddrll(fits, nullptr, &data_start, &data_end, &status);
  hdu.data_start = data_start;
  hdu.data_end = data_end;
  if (type == IMAGE_HDU) {
    hdu.tiled = fits_is_compressed_image(fits, &status);
    constexpr int most_axes = 99;  // CFITSIO's own limit
    LONGLONG extents[most_axes] = {};
    int rank = 0;
    fits_get_img_paramll(fits, most_axes, &hdu.bitpix, &rank, extents, &status);
    hdu.shape.assign(std::reverse_iterator(extents + std::min(rank, most_axes)), std::rend(extents));
    if (std::ranges::count(hdu.shape, 0) > 0) hdu.shape.clear();
  }
  check(status, fmt::format("HDU {} has a damaged header", number));
  return hdu;
}

// CFITSIO divides by these sizes as soon as it reaches the header.
void check_tile_sizes(const InputFile& file, Index header_start, int number) {
  constexpr std::size_t card_bytes = 80;
  if (file.text(header_start, 19) != "XTENSION= 'BINTABLE") return;
  Header header;
  for (Index at = header_start; at < file.size(); at += card_bytes) {
    const Card card(file.text(at, card_bytes));
    if (card.keyword() == "END") break;
    if (card.keyword().starts_with('Z')) header.append(card);
  }
  const bool is_rice = header.text("ZCMPTYPE").value_or("").starts_with("RICE");
  for (const Card& card : header.cards()) {
    const bool is_size = card.keyword().starts_with("ZTILE") || (is_rice && card.keyword() == "ZVAL1");
    if (is_size && parse_number(card.value()).value_or(0) < 1)
      throw Error(
          fmt::format("HDU {} has a damaged header: {} is '{}'", number, card.keyword(), card.value()));
  }
}

}  // namespace

void check(int status, std::string_view problem) {
  if (status == 0) return;
  char cause[FLEN_STATUS];
  fits_get_errstatus(status, cause);
  fits_clear_errmsg();
  throw Error(fmt::format("{} (CFITSIO: {})", problem, cause));
}

FitsHandle open_handle(const std::string& path) {
  fitsfile* fits = nullptr;
  int status = 0;
  // Only an absolute name given to the "disk file" call is free of CFITSIO's name syntax.
  fits_open_diskfile(&fits, std::filesystem::absolute(path).c_str(), READONLY, &status);
  check(status, "truncated or damaged: no FITS header can be read");
  return {fits, [](fitsfile* open) {
            int ignored = 0;
            fits_close_file(open, &ignored);
          }};
}

std::vector<Hdu> list_hdus(fitsfile* fits, const InputFile& file) {
  std::vector<Hdu> hdus;
  for (int number = 0, type = 0, status = 0; fits_movabs_hdu(fits, number + 1, &type, &status) == 0;
       ++number) {
    hdus.push_back(describe_current(fits, number, type));
    if (hdus.back().data_end > 0) check_tile_sizes(file, hdus.back().data_end, number + 1);
  }
  fits_clear_errmsg();
  return hdus;
}

StoredType stored_type(const Hdu& hdu) {
  StoredType type{.kind = hdu.bitpix < 0    ? NumberKind::real
                          : hdu.bitpix == 8 ? NumberKind::unsigned_integer
                                            : NumberKind::signed_integer,
                  .bytes = std::abs(hdu.bitpix) / 8,
                  .big_endian = true,
                  .scale = hdu.header.number("BSCALE").value_or(1),
                  .zero = hdu.header.number("BZERO").value_or(0)};
  if (!can_decode(type)) throw Error(fmt::format("BITPIX {} is no FITS pixel type", hdu.bitpix));
  if (type.is_integer() && hdu.header.number("BLANK")) {
    // Some writers put "-32768.0"; a true integer must not pass through double.
    const std::string blank = *hdu.header.text("BLANK");
    type.blank = parse_integer(blank.substr(0, blank.find('.')));
    if (!type.blank) throw Error(fmt::format("BLANK is '{}', which is not an integer", blank));
  }
  return type;
}

int find_column(fitsfile* fits, const Hdu& table, std::string name) {
  int status = 0;
  int number = 0;
  LONGLONG rows = 0;
  check(fits_movabs_hdu(fits, table.number + 1, nullptr, &status), "it cannot be reached");
  if (fits_get_colnum(fits, CASEINSEN, name.data(), &number, &status) != 0) {
    fits_clear_errmsg();
    return 0;
  }
  fits_get_num_rowsll(fits, &rows, &status);
  const auto row_bytes = static_cast<Index>(std::clamp(table.header.number("NAXIS1").value_or(1), 1.0, 1e15));
  if (rows < 0 || rows > (fits->Fptr->filesize - table.data_start) / row_bytes)
    throw Error("it is truncated");
  return number;
}

std::vector<double> column_numbers(fitsfile* fits, const Hdu& table, const std::string& name, Index per_row) {
  const int number = find_column(fits, table, name);
  if (number == 0) return {};
  int status = 0;
  LONGLONG rows = 0;
  LONGLONG repeat = 0;
  fits_get_num_rowsll(fits, &rows, &status);
  fits_get_coltypell(fits, number, nullptr, &repeat, nullptr, &status);
  if (repeat != per_row)
    throw Error(fmt::format("its column {} has {} numbers a row, not {}", name, repeat, per_row));
  std::vector<double> values(rows * per_row);
  int any_null = 0;
  fits_read_col(fits, TDOUBLE, number, 1, 1, std::ssize(values), nullptr, values.data(), &any_null, &status);
  check(status, fmt::format("its column {} cannot be read", name));
  return values;
}

}  // namespace clkit::io
