#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>

#include "beam_table.hpp"
#include "boxes.hpp"
#include "clkit/error.hpp"
#include "decode.hpp"
#include "fits_file.hpp"
#include "formats.hpp"
#include "plain_reader.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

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
  if (images.empty() && !hdus.empty() && holds_groups(hdus[0]))
    throw Error("no HDU has pixels: the file holds visibilities, of which 'clkit image' makes an image");
  if (images.empty())
    throw Error("no HDU has pixels: the file holds only headers or tables, or is truncated");
  const std::string choices = fmt::format("HDUs with pixels: {}", fmt::join(images, ", "));
  if (matches.empty()) throw Error(fmt::format("no image in HDU {}; {}", wanted, choices));
  if (matches.size() > 1) notices.push_back(fmt::format("reading HDU {}; {}", matches[0]->label(), choices));
  return *matches[0];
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
BeamColumn read_column(fitsfile* fits, const Hdu& table, const std::string& name) {
  return {column_numbers(fits, table, name),
          table.header.text(fmt::format("TUNIT{}", find_column(fits, table, name))).value_or("")};
}

// A bad table is no reason to refuse the pixels: it becomes an error only when the beams are asked for.
void attach_beam_table(fitsfile* fits, const std::vector<Hdu>& hdus, FileInfo& info) {
  const auto hdu = std::ranges::find(hdus, "beams", [](const Hdu& each) { return lower_case(each.name()); });
  if (hdu == hdus.end() || !hdu->shape.empty()) return;
  BeamTable table;
  try {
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
