#include "clkit/io/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "clkit/error.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

constexpr std::size_t card_length = 80;
constexpr std::size_t keyword_length = 8;

// `text` starts after the opening quote. A doubled quote stands for one.
std::string unquoted(std::string_view text) {
  std::string value;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\'' && (++i == text.size() || text[i] != '\'')) break;
    value += text[i];
  }
  return std::string(trimmed(value));
}

}  // namespace

Card::Card(std::string_view record) : record_(record.substr(0, card_length)) {
  std::ranges::replace_if(record_, std::not_fn(is_printable), '?');
  record_.erase(record_.find_last_not_of(' ') + 1);
}

std::string_view Card::keyword() const {
  const std::string_view record = record_;
  if (record.starts_with("HIERARCH ")) return trimmed(record.substr(0, record.find('=')));
  return trimmed(record.substr(0, keyword_length));
}

std::string Card::value() const {
  std::string_view rest = record_;
  rest.remove_prefix(std::min(rest.size(), std::max(keyword_length, keyword().size())));
  rest = trimmed(rest);
  if (!rest.starts_with('=') || keyword() == "HISTORY" || keyword() == "COMMENT") return std::string(rest);
  rest = trimmed(rest.substr(1));
  if (rest.starts_with('\'')) return unquoted(rest.substr(1));
  return std::string(trimmed(rest.substr(0, rest.find('/'))));
}

Card Card::renamed(std::string_view keyword) const {
  return Card(fmt::format("{:<8}{}", keyword, record_.substr(std::min(record_.size(), keyword_length))));
}

std::optional<std::string> Header::text(std::string_view keyword) const {
  const auto card = std::ranges::find(cards_, keyword, &Card::keyword);
  if (card == cards_.end()) return std::nullopt;
  return card->value();
}

std::optional<double> Header::number(std::string_view keyword) const {
  const std::string value = text(keyword).value_or("");
  if (value.empty()) return std::nullopt;
  if (const auto parsed = parse_number(value)) return parsed;
  throw Error(fmt::format("header card {} is '{}', which is not a number", keyword, value));
}

void Header::set(std::string_view keyword, std::string_view formatted_value) {
  const std::string record = fmt::format("{:<8}= {}", keyword, formatted_value);
  if (keyword.size() > keyword_length || record.size() > card_length) {
    throw Error(fmt::format("header card {} is too long for FITS", keyword));
  }
  const auto position = std::ranges::find(cards_, keyword, &Card::keyword) - cards_.begin();
  erase(keyword);
  cards_.insert(cards_.begin() + position, Card(record));
}

void Header::set_text(std::string_view keyword, std::string_view value) {
  std::string quoted;
  for (const char c : escaped(value)) quoted.append(c == '\'' ? 2 : 1, c);
  set(keyword, fmt::format("'{:<8}'", quoted));
}

void Header::set_number(std::string_view keyword, double value) {
  if (!std::isfinite(value)) throw Error(fmt::format("header card {} cannot hold {}", keyword, value));
  std::string digits = fmt::format("{}", value);  // the shortest text that reads back exactly
  std::ranges::replace(digits, 'e', 'E');
  if (digits.find('.') == digits.npos) digits.insert(std::min(digits.find('E'), digits.size()), ".0");
  set(keyword, fmt::format("{:>20}", digits));
}

void Header::set_integer(std::string_view keyword, long long value) {
  set(keyword, fmt::format("{:>20}", value));
}

void Header::set_logical(std::string_view keyword, bool value) {
  set(keyword, fmt::format("{:>20}", value ? "T" : "F"));
}

void Header::erase_if(const std::function<bool(const Card&)>& unwanted) {
  std::vector<Card> kept;
  bool erasing = false;
  for (const Card& card : cards_) {
    if (card.keyword() != "CONTINUE") erasing = unwanted(card);
    if (!erasing) kept.push_back(card);
  }
  cards_ = std::move(kept);
}

void Header::erase(std::string_view keyword) {
  erase_if([&](const Card& card) { return card.keyword() == keyword; });
}

void Header::add_text(std::string_view keyword, std::string_view text) {
  constexpr std::size_t width = card_length - keyword_length;
  const std::string printable = escaped(text);
  for (std::string_view rest = printable; !rest.empty();) {
    const std::size_t space = rest.size() > width ? rest.rfind(' ', width) : rest.npos;
    const std::string_view line = rest.substr(0, space == rest.npos || space == 0 ? width : space);
    append(Card(fmt::format("{:<8}{}", keyword, line)));
    rest = trimmed(rest.substr(line.size()));
  }
}

}  // namespace clkit::io
