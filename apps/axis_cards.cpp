#include "axis_cards.hpp"

#include <fmt/format.h>

#include <set>

#include "clkit/io/beam.hpp"

namespace clkit::cli {
namespace {

std::string keyword(const char* pattern, int axis) { return fmt::format(fmt::runtime(pattern), axis); }

}  // namespace

io::Header provenance(io::Header header) {
  static const std::set<std::string_view> kept{"OBJECT",   "TELESCOP", "INSTRUME", "OBSERVER", "DATE-OBS",
                                               "MJD-OBS",  "EXPTIME",  "ORIGIN",   "FILTER",   "RESTFRQ",
                                               "RESTFREQ", "SPECSYS",  "HISTORY",  "COMMENT"};
  header.erase_if([](const io::Card& card) { return !kept.contains(card.keyword()); });
  io::erase_beams(header);
  return header;
}

void copy_axis(const io::Header& from, int from_axis, io::Header& to, int to_axis) {
  const auto key = [from_axis](const char* pattern) { return keyword(pattern, from_axis); };
  const std::string type = from.text(key("CTYPE{}")).value_or("");
  for (const char* sky : {"RA--", "DEC-", "LON-", "LAT-"}) {
    if (type.empty() || type.find(sky) != std::string::npos) return;
  }
  for (const io::Card& card : from.cards()) {
    for (const char* stem : {"CTYPE{}", "CUNIT{}", "CRVAL{}", "CRPIX{}"}) {
      if (card.keyword() == key(stem)) to.append(card.renamed(keyword(stem, to_axis)));
    }
  }
  const double step = from.number(key("CDELT{}")).value_or(1) * from.number(key("PC{0}_{0}")).value_or(1);
  to.set_number(keyword("CDELT{}", to_axis), from.number(key("CD{0}_{0}")).value_or(step));
}

}  // namespace clkit::cli
