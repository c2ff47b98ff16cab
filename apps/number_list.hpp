#pragma once

#include <filesystem>

#include "file_names.hpp"
#include "step.hpp"

namespace clkit::cli {

/// An option's numbers: as store_numbers() takes them, or the name of an array file with one row.
class NumberList {
 public:
  static bool names_array(const std::string& text) {
    return has_output_format(text) && !text.starts_with('@');
  }

  void set(const std::string& text) try {
    names_array(text) ? void(path_ = text) : store_numbers(numbers_)(text);
  } catch (const Error& error) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(text, ignored)) throw;
    throw Error(fmt::format("{}; a text file of numbers is given as @{}", error.what(), text));
  }
  [[nodiscard]] Setter setter() {
    return [this](const std::string& text) { set(text); };
  }
  [[nodiscard]] bool is_given() const { return !path_.empty() || !numbers_.empty(); }

  [[nodiscard]] std::vector<double> values(Job& job) const {
    if (path_.empty()) return numbers_;
    io::Reader& reader = job.open_auxiliary(path_);
    const Shape& shape = reader.info().shape;
    if (element_count(shape) != std::ranges::max(shape))
      throw Error(fmt::format("{}: has shape {}, and one row is needed", path_, to_string(shape)));
    return read_whole<double>(reader);
  }

 private:
  std::string path_;
  std::vector<double> numbers_;
};

}  // namespace clkit::cli
