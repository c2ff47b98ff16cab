#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clkit::io {

/// One FITS header record, kept as text so that cards clkit does not understand pass through unchanged.
class Card {
 public:
  /// Bytes that FITS forbids become '?'.
  explicit Card(std::string_view record);

  /// At most 80 characters, without the padding.
  const std::string& record() const { return record_; }
  std::string_view keyword() const;
  /// The value without quotes, padding or comment; the whole text of a HISTORY or COMMENT card.
  std::string value() const;
  Card renamed(std::string_view keyword) const;

 private:
  std::string record_;
};

struct BeamTable;

/// The cards that describe an array: coordinates, units, beam, history. Empty for formats that have none.
class Header {
 public:
  const std::vector<Card>& cards() const { return cards_; }
  bool contains(std::string_view keyword) const { return text(keyword).has_value(); }
  std::optional<std::string> text(std::string_view keyword) const;
  /// Empty if the card is missing or has no value; throws if its value is not a finite number.
  std::optional<double> number(std::string_view keyword) const;

  void append(Card card) { cards_.push_back(std::move(card)); }
  void set_cards(std::vector<Card> cards) { cards_ = std::move(cards); }
  /// The setters replace a card where it stands, and otherwise append one.
  void set_text(std::string_view keyword, std::string_view value);
  void set_number(std::string_view keyword, double value);
  void set_integer(std::string_view keyword, long long value);
  void set_logical(std::string_view keyword, bool value);

  /// A long string goes together with its CONTINUE cards.
  void erase_if(const std::function<bool(const Card&)>& unwanted);
  void erase(std::string_view keyword);

  /// Takes any text: it is wrapped over as many cards as it needs, with bytes FITS forbids written as \xNN.
  void add_history(std::string_view text) { add_text("HISTORY", text); }
  void add_comment(std::string_view text) { add_text("COMMENT", text); }

  /// A cube's BEAMS table travels with its cards. Use it through beam.hpp.
  const BeamTable* beam_table() const { return beam_table_.get(); }
  void set_beam_table(std::shared_ptr<const BeamTable> table) { beam_table_ = std::move(table); }

 private:
  void set(std::string_view keyword, std::string_view formatted_value);
  void add_text(std::string_view keyword, std::string_view text);

  std::vector<Card> cards_;
  std::shared_ptr<const BeamTable> beam_table_;
};

}  // namespace clkit::io
