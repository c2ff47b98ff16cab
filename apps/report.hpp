#pragma once

#include <map>
#include <set>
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
  void add_notice(const std::string& notice) { add_notice({}, notice); }
  /// The same about a file. Files with the same notice share one line.
  void add_notice(const std::string& name, const std::string& notice);

  /// What has been added so far becomes one entry of the field "files", which is ordered by `number`.
  void end_file(const std::string& name, std::size_t number);
  [[nodiscard]] bool has_files() const { return !files_.empty(); }
  /// Drops the fields and lines of a rehearsal.
  void forget_results();

  /// The notices, and perhaps the files, for another thread's or process's report to merge.
  [[nodiscard]] std::string packed(bool with_files) const;
  void merge(const std::string& packed);

  /// Nothing is printed before this call, so that a failed command prints only its error.
  void print() const;

 private:
  struct Notice {
    std::string text;
    std::string first_name;
    std::set<std::string> names;
  };

  struct File {
    std::string packed_fields;
    std::string text;
  };

  Record fields_;
  std::string text_;
  std::map<std::size_t, File> files_;
  std::vector<Notice> notices_;
};

}  // namespace clkit::cli
