#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "beam_table.hpp"
#include "clkit/error.hpp"
#include "clkit/io/extension.hpp"
#include "formats.hpp"

namespace clkit::io {
namespace {

// A name that ends in '#' stands for that stem followed by any digits.
bool is_among(const Card& card, std::initializer_list<std::string_view> names) {
  const std::string_view keyword = card.keyword();
  const std::string numbered =
      std::string(keyword.substr(0, keyword.find_last_not_of("0123456789") + 1)) + '#';
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return name == keyword || name == numbered; });
}

bool is_range_card(const Card& card) {
  return is_among(card, {"DATAMIN", "DATAMAX", "DATAMEAN", "DATAMEDN", "DATARMS", "GOODMIN", "GOODMAX",
                         "GOODMEAN", "IRAF-MIN", "IRAF-MAX"});
}

void describe_array(Header& header, const Shape& shape, const StoredType& type) {
  header.set_integer("BITPIX", (type.is_integer() ? 8 : -8) * type.bytes);
  header.set_integer("NAXIS", std::ssize(shape));
  for (std::size_t n = 1; n <= shape.size(); ++n) {
    header.set_integer(fmt::format("NAXIS{}", n), shape[shape.size() - n]);
  }
}

}  // namespace

bool is_storage_card(const Card& card) {
  return is_among(
      card, {"SIMPLE", "XTENSION", "BITPIX", "NAXIS#", "EXTEND", "NEXTEND", "PCOUNT", "GCOUNT", "GROUPS",
             "BLOCKED", "INHERIT", "BSCALE", "BZERO", "BLANK", "CHECKSUM", "DATASUM", "CASAMBM", "END"});
}

bool is_tile_table_card(const Card& card) {
  return is_among(card, {"TFIELDS",  "TTYPE#",   "TFORM#",   "TUNIT#",  "THEAP",    "ZIMAGE",   "ZCMPTYPE",
                         "ZBITPIX",  "ZNAXIS#",  "ZTILE#",   "ZNAME#",  "ZVAL#",    "ZMASKCMP", "ZQUANTIZ",
                         "ZDITHER#", "ZSIMPLE",  "ZTENSION", "ZEXTEND", "ZBLOCKED", "ZPCOUNT",  "ZGCOUNT",
                         "ZHECKSUM", "ZDATASUM", "ZBLANK",   "ZSCALE",  "ZZERO"}) ||
         (card.keyword() == "EXTNAME" && card.value() == "COMPRESSED_IMAGE");
}

StoredType fits_storage(const StoredType& type) {
  if (type.kind == NumberKind::complex || type.bytes > 8 ||
      (type.kind == NumberKind::real && type.bytes < 4)) {
    throw Error(fmt::format("{} values cannot be written as FITS; use .npy", type.name()));
  }
  if (!type.is_integer()) return {type.kind, type.bytes, true};
  // Bytes are unsigned and wider integers signed. The other kind is offset by half its range.
  const bool stored_signed = type.bytes > 1;
  const bool offset = stored_signed != (type.kind == NumberKind::signed_integer);
  return {stored_signed ? NumberKind::signed_integer : NumberKind::unsigned_integer, type.bytes, true, 1,
          offset ? std::ldexp(stored_signed ? 1.0 : -1.0, 8 * type.bytes - 1) : 0};
}

std::string fits_preamble(const Shape& shape, const StoredType& type, const Header& header) {
  Header first;
  first.set_logical("SIMPLE", true);
  describe_array(first, shape, type);
  Header rest = header;
  if (keeps_beam_table(header, shape) || header.text("EXTEND") == "T") first.set_logical("EXTEND", true);
  if (keeps_beam_table(header, shape)) {
    first.set_logical("CASAMBM", true);  // CASA looks for the table only if it sees this
  } else if (header.beam_table()) {
    erase_beams(rest);
  }
  if (type.zero != 0) {
    first.set_integer("BSCALE", 1);
    first.append(Card(fmt::format("BZERO   = {:20.0f}", type.zero)));  // 2^63 is beyond set_integer()
  }
  rest.erase_if([](const Card& card) { return is_storage_card(card) || is_range_card(card); });
  for (const Card& card : rest.cards()) first.append(card);
  return fits_header_blocks(first);
}

std::string fits_header_blocks(const Header& header) {
  std::string text;
  for (const Card& card : header.cards()) text += fmt::format("{:<80}", card.record());
  text += "END";
  text.resize(round_up(std::ssize(text), fits_block_bytes), ' ');
  return text;
}

std::string fits_trailer(const Shape& shape, const StoredType& type, const Header& header) {
  const Index bytes = element_count(shape) * type.bytes;
  const std::string padding(round_up(bytes, fits_block_bytes) - bytes, '\0');
  return keeps_beam_table(header, shape) ? padding + beam_table_hdu(*header.beam_table()) : padding;
}

Index append_image(Writer& writer, const Shape& shape, const Header& primary, const Header& cards) {
  const StoredType& type = writer.stored_type();
  if (output_format(writer.file().path()) != Format::fits || type.is_integer())
    throw Error(writer.file().path() + ": only a FITS file of floating-point values takes a second image");
  Header header;
  header.set_text("XTENSION", "IMAGE");
  describe_array(header, shape, type);
  header.set_integer("PCOUNT", 0);
  header.set_integer("GCOUNT", 1);
  for (const Card& card : cards.cards()) {
    if (!is_storage_card(card) && !is_range_card(card)) header.append(card);
  }
  const Index bytes = element_count(shape) * type.bytes;
  const Index start = writer.data_start() + bytes + std::ssize(fits_trailer(shape, type, primary));
  const std::string blocks = fits_header_blocks(header);
  const std::string padding = fits_trailer(shape, type, {});
  writer.file().write_at(start, std::as_bytes(std::span(blocks)));
  writer.file().write_at(start + std::ssize(blocks) + bytes, std::as_bytes(std::span(padding)));
  return start + std::ssize(blocks);
}

}  // namespace clkit::io
