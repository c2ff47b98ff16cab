#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "clkit/error.hpp"
#include "clkit/io/wcs.hpp"
#include "text.hpp"
#include "wcs_cards.hpp"

namespace clkit::io {
namespace {

// Axes count from 0 here.
std::string keyword(std::string_view stem, int axis) { return fmt::format("{}{}", stem, axis + 1); }

// Empty if the header has none of the four elements.
std::optional<PixelMatrix> matrix_cards(const Header& header, std::string_view stem,
                                        double default_diagonal) {
  PixelMatrix matrix{{{default_diagonal, 0}, {0, default_diagonal}}};
  bool found = false;
  for (const Card& card : header.cards()) {
    const auto key = AxisKeyword::parse(card.keyword());
    if (!key || key->stem != stem || !key->alternate.empty()) continue;
    const int column = key->second.value_or(0);
    if (key->axis > 2 || column < 1 || column > 2) continue;
    double& element = matrix[key->axis - 1][column - 1];
    element = header.number(card.keyword()).value_or(element);
    found = true;
  }
  return found ? std::optional(matrix) : std::nullopt;
}

// The degrees in each axis's unit; empty if the axes are not on the sky.
std::optional<std::array<double, 2>> axis_units(const Header& header) {
  std::array<double, 2> degrees{};
  for (const int axis : {0, 1}) {
    const std::string type = header.text(keyword("CTYPE", axis)).value_or("");
    const std::string unit = header.text(keyword("CUNIT", axis)).value_or("");
    const bool celestial = sky_axis(type) != SkyAxis::none || (type.empty() && header.contains("BMAJ"));
    const auto factor = celestial && unit.empty() ? 1.0 : degrees_in(unit);
    if (!factor && celestial)
      throw Error(fmt::format("CUNIT{} is '{}', which is not an angle", axis + 1, unit));
    if (!factor) return std::nullopt;
    degrees[axis] = *factor;
  }
  return degrees;
}

}  // namespace

std::optional<PixelMatrix> pixel_matrix(const Header& header) {
  const auto degrees = axis_units(header);
  if (!degrees) return std::nullopt;
  const int east = sky_axis(header.text("CTYPE1").value_or("")) == SkyAxis::latitude ? 1 : 0;
  const int north = 1 - east;

  const auto cd = matrix_cards(header, "CD", 0);
  const auto pc = matrix_cards(header, "PC", 1);
  if (!cd && !pc && !(header.contains("CDELT1") && header.contains("CDELT2"))) return std::nullopt;
  const auto step = [&](int axis) {
    return (*degrees)[axis] * (cd ? 1 : header.number(keyword("CDELT", axis)).value_or(1));
  };

  PixelMatrix m{};
  if (cd || pc) {
    const PixelMatrix& cards = cd ? *cd : *pc;
    for (const int pixel_axis : {0, 1}) {
      m[0][pixel_axis] = step(east) * cards[east][pixel_axis];
      m[1][pixel_axis] = step(north) * cards[north][pixel_axis];
    }
  } else {
    // The rotation is that of the latitude axis, as in WCSLIB.
    const double angle = header.number(keyword("CROTA", north)).value_or(0) * std::numbers::pi / 180;
    m[0][east] = step(east) * std::cos(angle);
    m[0][north] = -step(north) * std::sin(angle);
    m[1][east] = step(east) * std::sin(angle);
    m[1][north] = step(north) * std::cos(angle);
  }
  const double diagonal = m[0][0] * m[1][1];
  if (!(std::abs(diagonal - m[0][1] * m[1][0]) > 1e-12 * std::abs(diagonal))) {
    throw Error("the header's pixel matrix (CD, PC or CDELT) is singular");
  }
  return m;
}

}  // namespace clkit::io
