#pragma once

#include <algorithm>
#include <functional>

#include "text.hpp"

// Cuts a table's text into rows and cells, given its separator.
namespace clkit::io::table_text {

inline constexpr char spaces = ' ';  // as a separator: any run of spaces and tabs
inline constexpr std::string_view digits = "0123456789";
inline constexpr auto npos = std::string_view::npos;

/// Loosely, so that sexagesimal angles and decimal commas count.
inline bool looks_numeric(std::string_view cell) {
  const std::size_t digit = cell.find_first_not_of("+-.");
  return digit < 3 && digits.find(cell[digit]) != npos &&
         cell.find_first_not_of("0123456789+-.,eEdD:hms ") == npos;
}

/// What a spreadsheet puts in place of a value. Its row is damaged, and no comment.
inline bool starts_with_failed_formula(std::string_view text) {
  constexpr std::string_view marks[] = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return std::ranges::any_of(marks, [&](std::string_view mark) { return text.starts_with(mark); });
}

/// A line, or several if a quoted cell spans them.
struct Record {
  std::size_t line = 0;
  std::string_view text;  // without any '#'
  bool is_comment = false;
  std::vector<std::string> cells;

  [[nodiscard]] std::size_t numbers() const {
    return is_comment ? 0 : std::ranges::count_if(cells, looks_numeric);
  }
  /// Without empty cells at the end.
  [[nodiscard]] std::size_t width() const {
    return cells.rend() - std::find_if_not(cells.rbegin(), cells.rend(), std::mem_fn(&std::string::empty));
  }
};

class Records {
 public:
  Records(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Passes over empty rows and ruled lines. False at the end.
  bool next(Record& record) {
    while (!rest_.empty()) {
      read(record);
      if (record.text.find_first_not_of(" \t,;\"#-=+|_") != npos) return true;
    }
    return false;
  }

 private:
  [[nodiscard]] bool at_line_end() const { return rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r'; }
  void skip(std::string_view these) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(these), rest_.size()));
  }
  void skip_padding() { skip(separator_ == '\t' ? " " : " \t"); }
  std::string_view take_until(std::string_view ends) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// A quote that is never closed is an ordinary character.
  void take_quoted(std::string& cell) {
    if (!rest_.starts_with('"')) return;
    std::string content;
    for (std::size_t start = 1, end = 0; (end = rest_.find('"', start)) != npos; start = end + 2) {
      content += rest_.substr(start, end - start);
      if (rest_.substr(end + 1).starts_with('"')) {
        content += '"';
        continue;
      }
      line_ += std::ranges::count(content, '\n');
      rest_.remove_prefix(end + 1);
      cell = std::move(content);
      return;
    }
  }

  void read(Record& record) {
    record.line = ++line_;
    record.cells.clear();
    skip_padding();
    record.is_comment = rest_.starts_with('#') && !starts_with_failed_formula(rest_);
    if (record.is_comment) skip("#");
    const char* start = rest_.data();
    const char ends[] = {'\n', '\r', separator_, separator_ == spaces ? '\t' : separator_, '\0'};
    for (bool has_more = true; has_more;) {
      skip_padding();
      if (separator_ == spaces && rest_.starts_with('#')) take_until("\n\r");
      if (separator_ == spaces && at_line_end()) break;
      std::string cell;
      if (!record.is_comment) take_quoted(cell);
      record.cells.emplace_back(trimmed(cell += take_until(ends)));
      has_more = !at_line_end();
      if (has_more) rest_.remove_prefix(1);
    }
    record.text = trimmed({start, rest_.data()});
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
    // A spreadsheet quotes a comment that holds the separator.
    if (record.text.starts_with("\"#")) record.is_comment = true;
  }

  std::string_view rest_;
  char separator_;
  std::size_t line_ = 0;
};

}  // namespace clkit::io::table_text
