#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "clkit/io/flux_unit.hpp"

namespace clkit::io {
namespace {

template <class T>
std::optional<T> parse_whole(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

bool mentions(std::string_view text, std::string_view word) {
  return lower_case(text).find(word) != text.npos;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != text.npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(trimmed(text.substr(0, end)));
  }
  return parts;
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    result += is_printable(c) ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return result;
}

std::optional<double> parse_number(std::string_view text) {
  std::string lower = lower_case(text);
  std::ranges::replace(lower, 'd', 'e');
  const auto value = parse_whole<double>(lower);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<long long> parse_integer(std::string_view text) { return parse_whole<long long>(text); }

std::optional<double> degrees_in(std::string_view unit) {
  std::string name = lower_case(trimmed(unit));
  if (name == "mas") return 1 / 3.6e6;
  if (name.ends_with('s')) name.pop_back();
  if (name == "deg" || name == "degree") return 1;
  if (name == "arcmin" || name == "arcminute") return 1 / 60.0;
  if (name == "arcsec" || name == "arcsecond") return 1 / 3600.0;
  if (name == "rad" || name == "radian") return 180 / std::numbers::pi;
  return std::nullopt;
}

std::optional<double> janskys_in(std::string_view unit) {
  if (unit == "MJy") return std::nullopt;
  const std::string name = lower_case(unit);
  if (name == "jy" || name == "jansky") return 1;
  if (name == "mjy") return 1e-3;
  if (name == "ujy" || name == "\u00B5jy" || name == "\u03BCjy") return 1e-6;
  if (name == "njy") return 1e-9;
  return std::nullopt;
}

}  // namespace clkit::io
