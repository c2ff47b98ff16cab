#include "clkit/io/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <span>

#include "clkit/error.hpp"
#include "input_file.hpp"
#include "table_records.hpp"

namespace clkit::io {
namespace {

using namespace table_text;

/// Enough of the start to tell how the table is laid out.
std::vector<Record> first_records(std::string_view text, char separator) {
  constexpr int enough_rows = 200;
  constexpr std::size_t most_records = 10'000;
  std::vector<Record> first;
  Records records(text, separator);
  Record record;
  for (int rows = 0; rows < enough_rows && first.size() < most_records && records.next(record);) {
    rows += record.numbers() > 0 ? 1 : 0;
    first.push_back(record);
  }
  return first;
}

char find_separator(std::string_view text) {
  const auto rows_parted_by = [&](char separator) {
    return std::ranges::count_if(first_records(text, separator), [](const Record& record) {
      return record.cells.size() > 1 && record.numbers() > 0;
    });
  };
  char best = spaces;
  // Spaces also part the words of titles, and follow commas.
  auto most = std::max<std::ptrdiff_t>(0, (rows_parted_by(spaces) - 1) / 2);
  for (const char separator : {'\t', ';', ','}) {
    const auto rows = rows_parted_by(separator);
    if (rows > most) std::tie(best, most) = std::pair(separator, rows);
  }
  return best;
}

/// Where spaces part the cells, "flux (Jy)" is still one heading, and a comma after it is no part of it.
std::vector<std::string> with_units_joined(const std::vector<std::string>& words) {
  std::vector<std::string> cells;
  int depth = 0;
  for (const std::string& word : words) {
    if (!cells.empty() && (depth > 0 || word.starts_with('(') || word.starts_with('['))) {
      cells.back() += ' ' + word;
    } else {
      cells.push_back(word);
    }
    for (const char c : word) depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
    if (depth == 0 && cells.back().size() > 1 && (word.ends_with(',') || word.ends_with(';')))
      cells.back().pop_back();
  }
  return cells;
}

std::string without_brackets(std::string_view unit) {
  const bool is_enclosed =
      (unit.starts_with('[') && unit.find(']') == unit.size() - 1) ||
      (unit.starts_with('(') && unit.ends_with(')') && unit.find(')') >= unit.rfind('('));
  return std::string(is_enclosed ? trimmed(unit.substr(1, unit.size() - 2)) : unit);
}

Heading parse_heading(std::string_view text) {
  std::string_view name = text;
  // CLASS numbers its columns, as in "1:k (h/Mpc)".
  const std::size_t colon = name.find_first_not_of(digits);
  if (colon > 0 && colon != npos && name[colon] == ':') name.remove_prefix(colon + 1);
  std::size_t unit = name.find_first_of("([");
  // "P(k)" is a name.
  if (unit != npos && unit > 0 && name[unit - 1] != ' ' && lower_case(name.substr(unit, 3)) == "(k)")
    unit = name.find_first_of("([", unit + 1);
  return {std::string(text), lower_case(trimmed(name.substr(0, unit))),
          unit == npos ? "" : without_brackets(name.substr(unit))};
}

bool is_unit_row(const Record& record) {
  return std::ranges::all_of(record.cells, [](const std::string& cell) {
    return cell.find_first_not_of('-') == npos || without_brackets(cell) != cell || degrees_in(cell) ||
           lower_case(cell).ends_with("jy") || mentions(cell, "m:s");
  });
}

struct Layout {
  std::size_t columns = 0;
  std::size_t first_line = 0;
  std::vector<Heading> headings = {};
  std::vector<std::string> preamble = {};
  bool has_empty_cells = false;
};

const Record* typical_row(const std::vector<Record>& records) {
  std::map<std::pair<std::size_t, std::size_t>, int> counts;
  const Record* typical = nullptr;
  int most = 0;
  for (const Record& record : records) {
    if (record.numbers() == 0) continue;
    const int count = ++counts[{record.cells.size(), record.numbers()}];
    if (count >= most) std::tie(typical, most) = std::pair(&record, count);
  }
  return typical;
}

Layout find_layout(std::string_view text, char separator) {
  std::vector<Record> records = first_records(text, separator);
  const Record* typical = typical_row(records);
  if (typical == nullptr) throw Error("no row holds a number");
  auto first = std::ranges::find_if(records, [&](const Record& record) {
    const bool has_its_form =
        record.cells.size() == typical->cells.size() || record.numbers() == record.width();
    return has_its_form && 2 * record.numbers() > typical->numbers();
  });
  // So that a damaged first row is refused, and not taken for a title.
  const auto is_row = [&](const Record& record) {
    return record.numbers() > 0 && (looks_numeric(record.cells[0]) || record.width() >= typical->width());
  };
  const auto fits = [&](const Record& record) {
    return record.numbers() == 0 && record.width() >= typical->width() &&
           record.width() <= typical->cells.size();
  };
  for (auto above = first; above != records.begin();) {
    if ((--above)->is_comment) continue;
    const bool is_title_in_words =
        separator == spaces && !looks_numeric(above->cells[0]) && looks_numeric(typical->cells[0]);
    if (is_title_in_words || !is_row(*above)) break;
    first = above;
  }

  Layout layout{.columns = typical->width(),
                .first_line = first->line,
                .has_empty_cells = std::ranges::count(typical->cells, "") > 0};
  const std::span above(records.begin(), first);
  for (Record& record : above) {
    layout.preamble.emplace_back(record.text);
    if (separator == spaces && !is_unit_row(record)) record.cells = with_units_joined(record.cells);
  }
  const auto plain = std::find_if_not(above.rbegin(), above.rend(), std::mem_fn(&Record::is_comment));
  auto heading = plain != above.rend() && (fits(*plain) || is_unit_row(*plain)) ? plain : above.rbegin();
  if (heading == above.rend()) return layout;
  const Record* units = nullptr;
  if (is_unit_row(*heading) && heading + 1 != above.rend() && fits(heading[1]) &&
      heading->cells.size() == heading[1].cells.size())
    units = &*heading++;
  if (!fits(*heading)) {
    // The rows will not agree with this, and be refused: their commas may be decimal ones.
    if (separator == ',' && !heading->is_comment && heading->width() > 1) layout.columns = heading->width();
    return layout;
  }
  layout.columns = heading->width();
  for (std::size_t column = 0; column < layout.columns; ++column) {
    Heading& parsed = layout.headings.emplace_back(parse_heading(heading->cells[column]));
    if (units != nullptr && parsed.unit.empty()) parsed.unit = without_brackets(units->cells[column]);
  }
  return layout;
}

/// Whether `mark` could be parting the thousands of this number, as in 1,234.
bool may_mark_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t at = cell.find_first_not_of(digits);
  return at >= 1 && at <= 3 && cell[0] != '0' && cell[at] == mark && cell.size() == at + 4 &&
         cell.find_first_not_of(digits, at + 1) == npos;
}

std::optional<double> parse_with_comma(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

/// Typeset text has its own minus sign and spaces.
std::string in_plain_characters(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> plain_forms[] = {
      {"\xEF\xBB\xBF", ""}, {"\u2212", "-"}, {"\u2013", "-"}, {"\u00A0", " "}, {"\u202F", " "}};
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    const auto* form = std::ranges::find_if(plain_forms, [&](const auto& each) {
      return text[0] == each.first[0] && text.starts_with(each.first);
    });
    const bool is_plain = form == std::end(plain_forms);
    plain += is_plain ? text.substr(0, 1) : form->second;
    text.remove_prefix(is_plain ? 1 : form->first.size());
  }
  return plain;
}

}  // namespace

Table::Table(std::string_view text, std::string name) : name_(std::move(name)) {
  if (text.find('\0') != npos) fail("not a table in UTF-8 text");
  const std::string plain = in_plain_characters(text);
  char separator = find_separator(plain);
  Layout layout;
  try {
    layout = find_layout(plain, separator);
    // Such tabs only line the columns up.
    if (separator == '\t' && layout.headings.empty() && layout.has_empty_cells)
      layout = find_layout(plain, separator = spaces);
  } catch (const Error& error) {
    fail(error.what());
  }
  columns_ = layout.columns;
  headings_ = std::move(layout.headings);
  preamble_ = std::move(layout.preamble);

  Records records(plain, separator);
  for (Record record; records.next(record);) {
    if (record.line < layout.first_line || record.is_comment) continue;
    if (!preamble_.empty() && record.text == preamble_.back()) continue;  // where two files were joined
    lines_.push_back(record.line);
    if (record.width() > columns_ || record.cells.size() < columns_) {
      const bool is_long = record.width() > columns_;
      fail(rows() - 1, fmt::format("has {} cells, but the table has {} columns{}", record.width(), columns_,
                                   is_long && separator == ','
                                       ? "; if it has decimal commas, write points or part the cells with ';'"
                                       : ""));
    }
    for (const std::string& cell : std::span(record.cells).first(columns_)) {
      cell_ends_.push_back((cells_ += cell).size());
      if (cell.find(',') != npos && !may_mark_thousands(cell, ',') && parse_with_comma(cell))
        has_decimal_commas_ = true;
    }
  }
  if (rows() == 0) fail("no row holds a number");
}

std::optional<std::size_t> Table::find(std::initializer_list<std::string_view> names) const {
  return find_if([&](const Heading& heading) { return std::ranges::count(names, heading.name) > 0; });
}

std::optional<std::size_t> Table::find_if(const std::function<bool(const Heading&)>& is_wanted) const {
  std::optional<std::size_t> found;
  for (std::size_t column = 0; column < headings_.size(); ++column) {
    if (!is_wanted(headings_[column])) continue;
    if (found) {
      fail(fmt::format("the columns '{}' and '{}' stand for the same thing; rename one",
                       escaped(headings_[*found].text), escaped(headings_[column].text)));
    }
    found = column;
  }
  return found;
}

std::string_view Table::cell(std::size_t row, std::size_t column) const {
  if (row >= rows() || column >= columns_)
    fail(fmt::format("has {} rows of {} columns, and no cell ({}, {})", rows(), columns_, row, column));
  const std::size_t index = row * columns_ + column;
  const std::size_t start = index == 0 ? 0 : cell_ends_[index - 1];
  return std::string_view(cells_).substr(start, cell_ends_[index] - start);
}

double Table::number(std::size_t row, std::size_t column) const {
  const std::string_view text = cell(row, column);
  const auto value = parse_with_comma(text);
  const char doubtful_mark = has_decimal_commas_ ? '.' : ',';
  if (value && !may_mark_thousands(text, doubtful_mark)) return *value;
  const std::string place = headings_.empty() ? fmt::format("column {}", column + 1)
                                              : fmt::format("column '{}'", escaped(headings_[column].text));
  if (text.empty()) fail(row, place + " is empty");
  fail(row, fmt::format("'{}' in {} {}", escaped(text.substr(0, 40)), place,
                        value ? "may have a decimal mark or a thousands mark; write decimal points throughout"
                              : "is not a finite number"));
}

std::vector<double> Table::numbers(std::size_t column) const {
  std::vector<double> values(rows());
  for (std::size_t row = 0; row < rows(); ++row) values[row] = number(row, column);
  return values;
}

void Table::fail(std::string_view cause) const { throw Error(fmt::format("{}: {}", name_, cause)); }

void Table::fail(std::size_t row, std::string_view cause) const {
  fail(fmt::format("line {}: {}", lines_.at(row), cause));
}

Table read_table(const std::string& path) {
  constexpr Index largest_table = 256 << 20;
  std::string text;
  try {
    const InputFile file(path);
    if (file.size() > largest_table) throw Error("a table may have at most 256 MiB");
    text = file.text(0, file.size());
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
  return {text, path};
}

}  // namespace clkit::io
