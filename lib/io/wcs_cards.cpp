#include "wcs_cards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "text.hpp"

namespace clkit::io {

std::optional<AxisKeyword> AxisKeyword::parse(std::string_view keyword) {
  constexpr std::array one_index{"CTYPE", "CUNIT", "CRVAL", "CRPIX", "CDELT", "CROTA",
                                 "CNAME", "CRDER", "CSYER", "CZPHS", "CPERI", "LTV"};
  constexpr std::array two_indices{"PC", "CD", "PV", "PS", "LTM"};
  const auto digits_start = keyword.find_first_of("0123456789");
  if (digits_start == keyword.npos) return std::nullopt;
  AxisKeyword parsed{std::string(keyword.substr(0, digits_start))};
  std::string_view digits = keyword.substr(digits_start);
  if (digits.back() >= 'A' && digits.back() <= 'Z') {
    parsed.alternate = digits.back();
    digits.remove_suffix(1);
  }
  auto indices = split(digits, '_');
  if (indices.size() == 1 && digits.size() == 6)
    indices = {digits.substr(0, 3), digits.substr(3)};  // PC001002
  const auto axis = parse_integer(indices.front());
  const auto second = parse_integer(indices.back());
  if (!axis || !second || *axis < 1 || *axis > 99) return std::nullopt;
  parsed.axis = static_cast<int>(*axis);
  if (indices.size() == 1 && std::ranges::count(one_index, parsed.stem) > 0) return parsed;
  parsed.second = static_cast<int>(*second);
  if (indices.size() == 2 && std::ranges::count(two_indices, parsed.stem) > 0) return parsed;
  return std::nullopt;
}

std::string AxisKeyword::text() const {
  return fmt::format("{}{}{}{}", stem, axis, second ? fmt::format("_{}", *second) : "", alternate);
}

SkyAxis sky_axis(std::string_view ctype) {
  const std::string name = lower_case(ctype.substr(0, ctype.find('-')));
  const bool is_pair = name.size() == 4;  // GLON and GLAT, HPLN and HPLT
  if (name == "ra" || (is_pair && (name.ends_with("lon") || name.ends_with("ln")))) return SkyAxis::longitude;
  if (name == "dec" || (is_pair && (name.ends_with("lat") || name.ends_with("lt")))) return SkyAxis::latitude;
  return SkyAxis::none;
}

bool is_spectral(std::string_view ctype) {
  constexpr std::array names{"freq", "vrad", "vopt", "velo", "felo", "wave",
                             "awav", "wavn", "zopt", "ener", "beta"};
  return std::ranges::count(names, lower_case(ctype.substr(0, 4))) > 0;
}

}  // namespace clkit::io
