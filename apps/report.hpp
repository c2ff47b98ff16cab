#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "clkit/shape.hpp"

namespace clkit::cli {

struct Field;
using Record = std::vector<Field>;

/// A named value of the JSON report. NaN is written as null.
struct Field {
  std::string name;
  std::variant<bool, Index, double, std::string, Shape, Record, std::vector<Record>> value;
};

/// What a command has to say: as text, or with --json as one object.
class Report {
 public:
  bool json = false;
  bool quiet = false;

  /// Seen only with --json.
  void add(Field field) { fields_.push_back(std::move(field)); }
  /// A line of the result, seen only without --json.
  void add_line(const std::string& line) { text_ += line + '\n'; }
  /// Something the user should know, for stderr.
  void add_notice(std::string notice) { notices_.push_back(std::move(notice)); }

  /// Nothing is printed before this call, so that a failed command prints only its error.
  void print() const;

 private:
  Record fields_;
  std::string text_;
  std::vector<std::string> notices_;
};

}  // namespace clkit::cli
