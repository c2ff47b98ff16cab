#include "clkit/io/beam.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "clkit/error.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";

struct Quantity {
  double number;
  std::string unit;
};

Quantity parse_quantity(std::string_view text) {
  const std::string lower = lower_case(text);
  const auto unit_start = lower.find_last_not_of(letters) + 1;
  const auto number = parse_number(lower.substr(0, unit_start));
  if (!number) throw Error(fmt::format("'{}' is not a number with a unit, such as 30arcsec", text));
  return {*number, lower.substr(unit_start)};
}

struct Width {
  double size;
  bool in_pixels;
};

Width parse_width(std::string_view text) {
  const auto [number, unit] = parse_quantity(text);
  const auto degrees = degrees_in(unit);
  if (!degrees && unit != "px")
    throw Error(fmt::format("'{}' needs a unit: deg, arcmin, arcsec, mas or px", text));
  // The bounds keep areas and variances far from the limits of double.
  if (number < 1e-12 || number > 1e12)
    throw Error(fmt::format("the width '{}' must be from 1e-12 to 1e12", text));
  return {number * degrees.value_or(1), !degrees};
}

// The first word of `unit` that is one of `names` and a divisor: after '/', or with a negative power.
std::string_view find_divisor(std::string_view unit, std::initializer_list<std::string_view> names) {
  const std::string lower = lower_case(unit);
  for (auto start = lower.find_first_of(letters); start != lower.npos;) {
    const auto end = std::min(lower.find_first_not_of(letters, start), lower.size());
    const auto before = start == 0 ? lower.npos : lower.find_last_not_of(" (", start - 1);
    const auto after = lower.find_first_not_of("^*({", end);
    const bool divides =
        (before != lower.npos && lower[before] == '/') || (after != lower.npos && lower[after] == '-');
    if (divides && std::ranges::count(names, lower.substr(start, end - start)) > 0) {
      return unit.substr(start, end - start);
    }
    start = lower.find_first_of(letters, end);
  }
  return {};
}

std::string_view find_pixel(std::string_view unit) {
  return find_divisor(unit, {"pixel", "pixels", "pix", "px"});
}

}  // namespace

BeamSize parse_beam(std::string_view text) {
  text = trimmed(text);
  const auto parts = split(text, ',');
  const bool has_control = std::ranges::any_of(text, [](unsigned char c) { return c < ' ' && c != '\t'; });
  if (parts.size() > 3 || has_control)
    throw Error(fmt::format("'{}' is not of the form MAJ[,MIN[,PA]]", escaped(text)));
  const Width major = parse_width(parts[0]);
  const Width minor = parts.size() > 1 ? parse_width(parts[1]) : major;
  if (major.in_pixels != minor.in_pixels) throw Error(fmt::format("'{}' mixes pixels and angles", text));
  // Equal widths in different units may differ by rounding.
  if (minor.size > major.size * (1 + 1e-12)) {
    throw Error(fmt::format("in '{}' the minor axis is longer than the major", text));
  }
  const Quantity angle = parts.size() > 2 ? parse_quantity(parts[2]) : Quantity{0, ""};
  if (!angle.unit.empty() && angle.unit != "deg") {
    throw Error(fmt::format("the position angle '{}' must be in degrees", parts[2]));
  }
  return {major.size, std::min(minor.size, major.size), angle.number, major.in_pixels};
}

std::string to_string(const BeamSize& beam, int digits) {
  const double scale = beam.in_pixels ? 1 : 3600;
  return fmt::format("{0:.{4}g}{3},{1:.{4}g}{3},{2:.{4}g}", beam.major * scale, beam.minor * scale,
                     beam.angle, beam.in_pixels ? "px" : "arcsec", digits);
}

Brightness brightness_of(std::string_view unit) {
  if (mentions(unit, "beam") || !find_divisor(unit, {"b", "bm"}).empty()) return Brightness::per_beam;
  const bool is_flux_density = mentions(unit, "jy") || mentions(unit, "jansky");
  return is_flux_density && !find_pixel(unit).empty() ? Brightness::per_pixel : Brightness::surface;
}

std::string per_beam_unit(std::string_view per_pixel_unit) {
  const std::string_view pixel = find_pixel(per_pixel_unit);
  if (pixel.empty()) throw Error(fmt::format("'{}' is not a unit per pixel", per_pixel_unit));
  return std::string(per_pixel_unit)
      .replace(pixel.data() - per_pixel_unit.data(), pixel.size(), pixel.back() <= 'Z' ? "BEAM" : "beam");
}

}  // namespace clkit::io
