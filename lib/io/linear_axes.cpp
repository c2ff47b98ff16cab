#include "clkit/io/linear_axes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "text.hpp"
#include "wcs_cards.hpp"

namespace clkit::io {
namespace {

/// A type such as RA---SIN or WAVE-LOG names an algorithm. In VELO-LSR, as AIPS wrote it, that is a frame.
bool is_linear(const std::string& ctype) {
  const std::string name = lower_case(ctype);
  if (name.starts_with("felo")) return false;
  if (name.size() < 8 || name[4] != '-') return true;
  return name.ends_with("-lsr") || name.ends_with("-lsd") || name.ends_with("-hel") || name.ends_with("-obs");
}

using Matrix = std::map<std::pair<int, int>, double>;

Matrix matrix_of(const Header& header, std::string_view stem) {
  Matrix matrix;
  for (const Card& card : header.cards()) {
    const auto key = AxisKeyword::parse(card.keyword());
    if (!key || key->stem != stem || !key->alternate.empty()) continue;
    if (const auto value = header.number(card.keyword()))
      matrix[{key->axis, key->second.value_or(0)}] = *value;
  }
  return matrix;
}

}  // namespace

double LinearAxis::at(const Shape& index) const {
  double offset = 0;
  for (std::size_t axis = 0; axis < steps.size(); ++axis)
    offset += steps[axis] * (static_cast<double>(index[axis]) - reference_index[axis]);
  return reference_value + offset;
}

std::vector<LinearAxis> linear_axes(const Header& header, int rank) {
  const auto number = [&](const char* stem, int axis) {
    return header.number(fmt::format("{}{}", stem, axis));
  };
  const auto text = [&](const char* stem, int axis) {
    return header.text(fmt::format("{}{}", stem, axis)).value_or("");
  };
  const Matrix pc = matrix_of(header, "PC");
  const Matrix cd = pc.empty() ? matrix_of(header, "CD") : Matrix{};
  const bool is_rotated = pc.empty() && cd.empty() && number("CROTA", 2).value_or(0) != 0;

  std::vector<LinearAxis> axes;
  for (int i = is_rotated ? 3 : 1; i <= rank; ++i) {
    if (!is_linear(text("CTYPE", i))) continue;
    const auto in_row = [i](const auto& element) { return element.first.first == i; };
    const bool has_cd = std::ranges::any_of(cd, in_row);
    if (!has_cd && !number("CDELT", i) && std::ranges::none_of(pc, in_row)) continue;
    const Matrix& matrix = has_cd ? cd : pc;
    const double scale = has_cd ? 1 : number("CDELT", i).value_or(1);
    const auto step = [&](int j) {
      return scale * (matrix.contains({i, j}) ? matrix.at({i, j}) : !has_cd && i == j ? 1 : 0);
    };
    LinearAxis axis{text("CTYPE", i), text("CUNIT", i), i, number("CRVAL", i).value_or(0)};
    for (int j = rank; j >= 1; --j) {
      axis.reference_index.push_back(number("CRPIX", j).value_or(0) - 1);
      axis.steps.push_back(step(j));
    }
    // Axes that the array lacks are at their pixel 1.
    for (auto element = matrix.upper_bound({i, rank}); element != matrix.end() && in_row(*element);
         ++element) {
      const int j = element->first.second;
      axis.reference_value += step(j) * (1 - number("CRPIX", j).value_or(0));
    }
    axes.push_back(std::move(axis));
  }
  return axes;
}

void set_axis(Header& header, int number, const AxisCards& axis) {
  const auto key = [number](const char* stem) { return stem + std::to_string(number); };
  header.set_text(key("CTYPE"), axis.type);
  header.set_number(key("CRPIX"), axis.pixel);
  header.set_number(key("CRVAL"), axis.value);
  header.set_number(key("CDELT"), axis.step);
  if (!axis.unit.empty()) header.set_text(key("CUNIT"), axis.unit);
}

}  // namespace clkit::io
