#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clkit::io {

/// A column's heading, taken apart: "Flux (mJy)" and "flux [mJy]" have the name "flux" and the unit "mJy".
struct Heading {
  std::string text;  ///< As the file has it.
  std::string name;  ///< In lower case.
  std::string unit;  ///< Empty if it gives none.
};

/// A table in a text file, as people and programs save them: cells parted by commas, semicolons, tabs or
/// spaces, with or without quotes, in UTF-8. Empty rows, lines that start with '#', and titles above the
/// table are passed over. Every error names the table and, where there is one, the line.
class Table {
 public:
  /// `name` stands for the table in messages. Throws if no row holds a number, or rows differ in length.
  Table(std::string_view text, std::string name);

  std::size_t rows() const { return lines_.size(); }
  std::size_t columns() const { return columns_; }
  /// One a column, from the last line above the rows, a comment or not; empty if that line does not fit.
  const std::vector<Heading>& headings() const { return headings_; }
  /// The titles and comments above the rows, without their '#'.
  const std::vector<std::string>& preamble() const { return preamble_; }

  /// The column whose heading has one of these names, which are in lower case. Throws if two have.
  std::optional<std::size_t> find(std::initializer_list<std::string_view> names) const;
  std::optional<std::size_t> find_if(const std::function<bool(const Heading&)>& is_wanted) const;
  /// Without quotes and padding.
  std::string_view cell(std::size_t row, std::size_t column) const;
  /// Throws unless the cell is a finite number. A decimal comma serves where it cannot be marking thousands.
  double number(std::size_t row, std::size_t column) const;
  std::vector<double> numbers(std::size_t column) const;

  /// Throws "NAME: CAUSE", or "NAME: line N: CAUSE".
  [[noreturn]] void fail(std::string_view cause) const;
  [[noreturn]] void fail(std::size_t row, std::string_view cause) const;

 private:
  std::string name_;
  std::size_t columns_ = 0;
  bool has_decimal_commas_ = false;
  std::vector<Heading> headings_;
  std::vector<std::string> preamble_;
  std::vector<std::size_t> lines_;      // of each row, from 1
  std::string cells_;                   // one after another
  std::vector<std::size_t> cell_ends_;  // in cells_
};

/// Files over 256 MiB are refused.
Table read_table(const std::string& path);

}  // namespace clkit::io
