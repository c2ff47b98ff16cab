#include <fitsio.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <limits>

#include "beam_table.hpp"
#include "boxes.hpp"
#include "clkit/error.hpp"
#include "decode.hpp"
#include "formats.hpp"
#include "plain_reader.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

using FitsHandle = std::unique_ptr<fitsfile, void (*)(fitsfile*)>;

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

// Stops at the first header that cannot be read, so that padding or damage after the image does no harm.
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

bool answers_to(const Hdu& hdu, std::string_view wanted) {
  if (wanted.empty()) return !hdu.shape.empty();
  if (const auto number = parse_integer(wanted)) return *number == hdu.number;
  const std::string name = lower_case(hdu.name());
  return lower_case(wanted) == name ||
         lower_case(wanted) == fmt::format("{},{}", name, hdu.header.text("EXTVER").value_or("1"));
}

const Hdu& choose(const std::vector<Hdu>& hdus, std::string_view wanted, std::vector<std::string>& notices) {
  std::vector<std::string> images;
  std::vector<const Hdu*> matches;
  for (const Hdu& hdu : hdus) {
    if (!hdu.shape.empty()) images.push_back(hdu.label());
    if (!hdu.shape.empty() && answers_to(hdu, wanted)) matches.push_back(&hdu);
  }
  if (images.empty())
    throw Error("no HDU has pixels: the file holds only headers or tables, or is truncated");
  const std::string choices = fmt::format("HDUs with pixels: {}", fmt::join(images, ", "));
  if (matches.empty()) throw Error(fmt::format("no image in HDU {}; {}", wanted, choices));
  if (matches.size() > 1) notices.push_back(fmt::format("reading HDU {}; {}", matches[0]->label(), choices));
  return *matches[0];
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

Header descriptive_cards(const Hdu& hdu, const std::vector<Hdu>& all) {
  Header header = hdu.header;
  if (hdu.tiled) header.erase_if(is_tile_table_card);
  if (hdu.number > 0 && header.text("INHERIT") == "T") {
    Header inherited = all[0].header;
    inherited.erase_if([&](const Card& card) {
      const std::string_view keyword = card.keyword();
      return keyword != "HISTORY" && keyword != "COMMENT" && header.contains(keyword);
    });
    for (const Card& card : header.cards()) inherited.append(card);
    header = std::move(inherited);
  }
  header.erase_if(is_storage_card);
  return header;
}

// Empty if the table has no such column.
BeamColumn read_column(fitsfile* fits, const Hdu& table, std::string name) {
  int status = 0;
  int number = 0;
  LONGLONG rows = 0;
  if (fits_get_colnum(fits, CASEINSEN, name.data(), &number, &status) != 0) {
    fits_clear_errmsg();
    return {};
  }
  fits_get_num_rowsll(fits, &rows, &status);
  const auto row_bytes = static_cast<Index>(std::clamp(table.header.number("NAXIS1").value_or(1), 1.0, 1e15));
  if (rows < 0 || rows > (fits->Fptr->filesize - table.data_start) / row_bytes)
    throw Error("it is truncated");
  BeamColumn column{std::vector<double>(rows),
                    table.header.text(fmt::format("TUNIT{}", number)).value_or("")};
  int any_null = 0;
  fits_read_col(fits, TDOUBLE, number, 1, 1, rows, nullptr, column.values.data(), &any_null, &status);
  check(status, fmt::format("its column {} cannot be read", name));
  return column;
}

// A bad table is no reason to refuse the pixels: it becomes an error only when the beams are asked for.
void attach_beam_table(fitsfile* fits, const std::vector<Hdu>& hdus, FileInfo& info) {
  const auto hdu = std::ranges::find(hdus, "beams", [](const Hdu& each) { return lower_case(each.name()); });
  if (hdu == hdus.end() || !hdu->shape.empty()) return;
  BeamTable table;
  try {
    int status = 0;
    check(fits_movabs_hdu(fits, hdu->number + 1, nullptr, &status), "it cannot be reached");
    table = make_beam_table([&](const char* name) { return read_column(fits, *hdu, name); }, info.header,
                            info.shape);
  } catch (const Error& error) {
    table.fault = fmt::format("the BEAMS table cannot be used: {}", error.what());
    info.notices.push_back(table.fault);
  }
  info.header.set_beam_table(std::make_shared<BeamTable>(std::move(table)));
}

class TileReader final : public Reader {
 public:
  TileReader(FileInfo info, FitsHandle fits, bool marks_nulls)
      : Reader(std::move(info)), fits_(std::move(fits)), marks_nulls_(marks_nulls) {}

 private:
  // By boxes, because CFITSIO reads runs of compressed pixels only up to three axes.
  void read_elements(Index first, Index count, Destination out) override {
    for_each_box(info().shape, first, count, [&](const Box& box, Index done) {
      std::visit([&](auto* numbers) { read_box(box, numbers + done); }, out);
    });
  }

  void read_box(const Box&, long double*) { throw Error("tiles cannot be read as long double"); }

  template <class T>
  void read_box(const Box& box, T* out) {
    std::vector<long> low, high, step(box.corner.size(), 1);
    for (auto axis = box.corner.size(); axis-- > 0;) {
      low.push_back(box.corner[axis] + 1);
      high.push_back(box.corner[axis] + box.extent[axis]);
    }
    T null = marks_nulls_ ? std::numeric_limits<T>::quiet_NaN() : 0;  // 0 turns the null check off
    int any_null = 0;
    int status = 0;
    fits_read_subset(fits_.get(), std::is_same_v<T, float> ? TFLOAT : TDOUBLE, low.data(), high.data(),
                     step.data(), &null, out, &any_null, &status);
    check(status, "the compressed pixels are damaged, or in a form that cannot be unpacked");
  }

  FitsHandle fits_;
  bool marks_nulls_;
};

void check_tiles(const Hdu& hdu, Index available) {
  // CFITSIO 4.2 unpacks them as 32-bit ones, and reports no error.
  if (hdu.bitpix == LONGLONG_IMG) throw Error("tile-compressed 64-bit integers are not supported");
  const auto number = [&](const char* keyword) { return hdu.header.number(keyword).value_or(0); };
  const double table_bytes = number("NAXIS1") * number("NAXIS2") + number("PCOUNT");
  if (table_bytes > static_cast<double>(available)) {
    throw Error(fmt::format("truncated: the compressed image needs {:.0f} bytes, but the file holds {}",
                            table_bytes, available));
  }
  check_holds(hdu.shape, sizeof(double), std::numeric_limits<Index>::max());
}

bool has_small_tiles(const Hdu& hdu) {
  const double tiles = hdu.header.number("NAXIS2").value_or(1);
  return static_cast<double>(element_count(hdu.shape)) <= tiles * (1 << 16);
}

// Among integers, quantised reals included, one value stands for NaN. Lossless reals hold their own.
bool tiles_hold_integers(const Hdu& hdu) {
  return hdu.bitpix > 0 || std::ranges::any_of(hdu.header.cards(), [](const Card& card) {
           return card.keyword() == "ZSCALE" ||
                  (card.keyword().starts_with("TTYPE") && card.value() == "ZSCALE");
         });
}

}  // namespace

std::unique_ptr<Reader> open_fits(const std::string& path, InputFile file, const ReadOptions& options) {
  FitsHandle fits = open_handle(file.path());
  const std::vector<Hdu> hdus = list_hdus(fits.get(), file);
  std::vector<std::string> notices;
  const Hdu& hdu = choose(hdus, options.hdu, notices);
  FileInfo info{path, hdu.shape, stored_type(hdu), descriptive_cards(hdu, hdus), notices};
  attach_beam_table(fits.get(), hdus, info);

  int status = 0;
  check(fits_movabs_hdu(fits.get(), hdu.number + 1, nullptr, &status), "cannot return to the image");
  const Index available = file.size() - hdu.data_start;
  info.format = Format::fits;
  info.has_other_data = std::ranges::any_of(hdus, [&](const Hdu& other) {
    const bool is_table = other.header.contains("TFIELDS") && lower_case(other.name()) != "beams";
    return &other != &hdu && (is_table || !other.shape.empty());
  });
  info.layout = "HDU " + hdu.label();
  if (hdu.tiled) {
    info.layout += fmt::format(", {} tiles", hdu.header.text("ZCMPTYPE").value_or("compressed"));
    check_tiles(hdu, available);
    if (has_small_tiles(hdu) && fits_is_reentrant()) info.access = Access::any_order;
    return std::make_unique<TileReader>(std::move(info), std::move(fits), tiles_hold_integers(hdu));
  }
  check_holds(hdu.shape, info.type.bytes, available);
  return std::make_unique<PlainReader>(std::move(info), std::move(file), std::vector{hdu.data_start});
}

}  // namespace clkit::io
