#include "clkit/io/source_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "clkit/io/flux_unit.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

constexpr double radians_a_degree = std::numbers::pi / 180;
constexpr double degrees_an_hour = 15;

bool is_hours(const std::string& unit) { return unit == "h" || unit == "hr" || unit.starts_with("hour"); }

/// Such as "h:m:s" or "J2000", which leave the unit to the cells.
bool is_form(std::string unit) {
  std::erase_if(unit, [](char c) { return c == ':' || c == ' ' || c == '.' || c == '"'; });
  unit.erase(std::unique(unit.begin(), unit.end()), unit.end());
  return unit.empty() || unit == "hms" || unit == "dms" || unit == "j20" || unit == "icrs";
}

struct Column {
  std::size_t index;
  std::string unit;
};

/// Without the name's spaces and underscores, after the last of which a unit may stand, as in "ra_deg".
Heading simplified(Heading heading) {
  const std::size_t gap = heading.name.find_last_of("_ /");
  const std::string last_word = heading.name.substr(gap + 1);
  if (gap != std::string::npos && (degrees_in(last_word) || janskys_in(last_word) || is_hours(last_word))) {
    heading.unit = last_word;
    heading.name.resize(gap);
  }
  std::erase_if(heading.name, [](char c) { return c == '_' || c == ' ' || c == '.' || c == '-'; });
  return heading;
}

std::optional<Column> find_column(const Table& table, std::initializer_list<std::string_view> names) {
  const auto index = table.find_if(
      [&](const Heading& heading) { return std::ranges::count(names, simplified(heading).name) > 0; });
  if (!index) return std::nullopt;
  return Column{*index, simplified(table.headings()[*index]).unit};
}

[[noreturn]] void refuse_unit(const Table& table, const Column& column, std::string_view known) {
  table.fail(fmt::format("the unit of column '{}' is not one of {}",
                         escaped(table.headings()[column.index].text), known));
}

/// "12:30:49.4", "12 30 49.4", "12h30m49.4s", "-0d23m28s", or with the signs for degrees and their parts.
std::optional<double> parse_sexagesimal(std::string_view text) {
  std::vector<std::string> parts(1);
  for (const char c : lower_case(text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0))) {
    if ((c >= '0' && c <= '9') || c == '.' || c == ',') {
      parts.back() += c == ',' ? '.' : c;
    } else if (is_printable(c) && std::string_view(": hdms'\"").find(c) == std::string_view::npos) {
      return std::nullopt;
    } else if (!parts.back().empty()) {
      parts.emplace_back();
    }
  }
  if (parts.back().empty()) parts.pop_back();
  // CASA parts a declination with points: 12.23.28.04.
  if (parts.size() == 1 && std::ranges::count(parts[0], '.') >= 2 && parts[0].find('.') <= 3) {
    const std::string whole = parts[0];
    const std::size_t first = whole.find('.');
    const std::size_t second = whole.find('.', first + 1);
    if (second != first + 3) return std::nullopt;
    parts = {whole.substr(0, first), whole.substr(first + 1, 2), whole.substr(second + 1)};
  }
  if (parts.empty() || parts.size() > 3) return std::nullopt;
  double value = 0;
  for (std::size_t n = 0; n < parts.size(); ++n) {
    const auto part = parse_number(parts[n]);
    if (!part || (n > 0 && *part >= 60) || (n + 1 < parts.size() && !parse_integer(parts[n])))
      return std::nullopt;
    value += *part / std::pow(60.0, n);
  }
  return text.starts_with('-') ? -value : value;
}

/// A right ascension in sexagesimal form is in hours, unless it or its heading says degrees.
double degrees_at(const Table& table, std::size_t row, const Column& column, bool is_ra) {
  const std::string unit = lower_case(column.unit);
  const std::optional<double> scale = is_hours(unit) && is_ra           ? degrees_an_hour
                                      : unit == "\u00B0" || unit == "d" ? 1
                                                                        : degrees_in(unit);
  if (!scale && !is_form(unit)) refuse_unit(table, column, "deg, rad, arcmin, arcsec, mas and, for RA, h");
  const std::string text = lower_case(table.cell(row, column.index));
  if (text.find_first_not_of("0123456789+-.,e") == std::string::npos && std::ranges::count(text, '.') < 2)
    return table.number(row, column.index) * scale.value_or(1);
  const auto value = parse_sexagesimal(text);
  const bool says_hours = text.find('h') != std::string::npos;
  if (!value || (says_hours && !is_ra))
    table.fail(row, fmt::format("'{}' is not an angle", escaped(text.substr(0, 40))));
  const bool says_degrees = mentions(text, "d") || mentions(text, "\u00B0") || mentions(text, "\xB0") ||
                            std::ranges::count(text, '.') >= 2 || unit.starts_with('d');
  return *value * (says_hours || (is_ra && !says_degrees) ? degrees_an_hour : 1);
}

/// An offset with a unit of angle is one on the plane of the SIN projection.
double cosine_at(const Table& table, std::size_t row, const Column& column) {
  const auto scale = column.unit.empty() ? 1 / radians_a_degree : degrees_in(column.unit);
  if (!scale) refuse_unit(table, column, "deg, rad, arcmin, arcsec and mas");
  return table.number(row, column.index) * *scale * radians_a_degree;
}

double flux_at(const Table& table, std::size_t row, const Column& column) {
  const auto scale = column.unit.empty() ? 1 : janskys_in(column.unit);
  if (!scale) refuse_unit(table, column, "Jy, mJy and uJy");
  return table.number(row, column.index) * *scale;
}

/// The sky models of WSClean, DP3 and others give each component's type.
void require_point(const Table& table, std::size_t row, const Column& type) {
  const std::string name = lower_case(table.cell(row, type.index));
  if (name != "gaussian" && name != "shapelet") return;
  table.fail(row, fmt::format("a {} source cannot be predicted from a list; give the model as an image, or "
                              "change its type to POINT",
                              name));
}

}  // namespace

SourceList list_sources(const Table& table) {
  const auto ra = find_column(table, {"ra", "raj2000", "ra2000", "raicrs", "rightascension", "radeg"});
  const auto dec = find_column(
      table, {"dec", "decj2000", "dej2000", "dec2000", "deicrs", "declination", "decl", "decdeg"});
  const bool is_on_sky = ra && dec;
  const auto l = is_on_sky ? std::nullopt : find_column(table, {"l"});
  const auto m = is_on_sky ? std::nullopt : find_column(table, {"m"});
  const std::optional<Column> fluxes[] = {
      find_column(table, {"i", "stokesi", "fluxi", "flux", "fluxdensity", "totalflux", "intflux"}),
      find_column(table, {"q", "stokesq", "fluxq"}), find_column(table, {"u", "stokesu", "fluxu"}),
      find_column(table, {"v", "stokesv", "fluxv"})};
  const auto type = find_column(table, {"type"});
  if (!is_on_sky && !(l && m))
    table.fail("needs a line of headings, one a column, that names RA and Dec, or l and m");
  if (!fluxes[0]) table.fail("no column is headed I or flux");

  std::vector<ListedSource> sources(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    ListedSource& source = sources[row];
    if (type) require_point(table, row, *type);
    if (is_on_sky) {
      const double east = degrees_at(table, row, *ra, true);
      const double north = degrees_at(table, row, *dec, false);
      if (!(std::abs(east) <= 360 && std::abs(north) <= 90))
        table.fail(row, fmt::format("RA {} and Dec {} degrees are not on the sky", east, north));
      source.position = {east * radians_a_degree, north * radians_a_degree};
    } else {
      source.position = {cosine_at(table, row, *l), cosine_at(table, row, *m)};
      if (std::hypot(source.position[0], source.position[1]) > 1)
        table.fail(row, "l and m are beyond the horizon; if they are angles, head them as in 'l (arcsec)'");
    }
    for (std::size_t stokes = 0; stokes < source.flux.size(); ++stokes) {
      const auto& column = fluxes[stokes];
      if (column && (stokes == 0 || !table.cell(row, column->index).empty()))
        source.flux[stokes] = flux_at(table, row, *column);
    }
  }
  return {is_on_sky, std::move(sources)};
}

}  // namespace clkit::io
