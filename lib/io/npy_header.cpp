#include <fmt/format.h>

#include "clkit/error.hpp"
#include "decode.hpp"
#include "formats.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

constexpr std::string_view kind_letters = "biufc";  // in the order of NumberKind
constexpr std::size_t most_axes = 64;

[[noreturn]] void malformed(std::string_view key) {
  throw Error(fmt::format("damaged .npy header: no valid '{}'", key));
}

// The text from the start of a key's value to the end of the dictionary.
std::string_view after_key(std::string_view dictionary, std::string_view key) {
  for (const char quote : {'\'', '"'}) {
    const auto start = dictionary.find(fmt::format("{0}{1}{0}", quote, key));
    if (start == dictionary.npos) continue;
    const std::string_view rest = trimmed(dictionary.substr(start + key.size() + 2));
    if (rest.starts_with(':')) return trimmed(rest.substr(1));
  }
  malformed(key);
}

StoredType parse_type(std::string_view text) {
  if (text.starts_with('[')) throw Error("holds records with named fields, not plain numbers");
  if (!text.starts_with('\'') && !text.starts_with('"')) malformed("descr");
  const std::string_view name = text.substr(1, text.find(text[0], 1) - 1);
  std::string_view code = name;
  const bool big_endian = code.starts_with('>') || (host_is_big_endian && !code.starts_with('<'));
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const auto kind = code.empty() ? kind_letters.npos : kind_letters.find(code[0]);
  if (kind != kind_letters.npos) {
    const auto bytes = std::clamp(parse_integer(code.substr(1)).value_or(0), 0LL, 64LL);
    const StoredType type{static_cast<NumberKind>(kind), static_cast<int>(bytes), big_endian};
    if (can_decode(type)) return type;
  }
  throw Error(fmt::format("holds type '{}', which is not a number type", escaped(name.substr(0, 20))));
}

Shape parse_shape(std::string_view text) {
  const auto end = text.find(')');
  if (!text.starts_with('(') || end == text.npos) malformed("shape");
  auto items = split(text.substr(1, end - 1), ',');
  if (items.back().empty()) items.pop_back();
  if (items.size() > most_axes) throw Error(fmt::format("has more than NumPy's {} axes", most_axes));
  Shape shape;
  for (std::string_view item : items) {
    if (item.ends_with('L')) item.remove_suffix(1);  // written by Python 2
    const auto extent = parse_integer(item);
    if (!extent || *extent < 0) malformed("shape");
    shape.push_back(*extent);
  }
  return shape.empty() ? Shape{1} : shape;
}

}  // namespace

NpyHeader parse_npy_header(std::string_view text) {
  const std::string_view order = after_key(text, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) malformed("fortran_order");
  return {parse_shape(after_key(text, "shape")), parse_type(after_key(text, "descr")),
          order.starts_with("True")};
}

std::string npy_preamble(const Shape& shape, const StoredType& type) {
  constexpr Index prefix_bytes = 10;
  std::string text = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': {}, }}",
                                 host_is_big_endian ? '>' : '<', kind_letters[static_cast<int>(type.kind)],
                                 type.bytes, to_string(shape));
  text.resize(round_up(prefix_bytes + std::ssize(text) + 1, 64) - prefix_bytes, ' ');
  text.back() = '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size()),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(npy_magic) + version_and_length + text;
}

}  // namespace clkit::io
