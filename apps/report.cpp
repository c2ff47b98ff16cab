#include "report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace clkit::cli {
namespace {

using Json = nlohmann::ordered_json;

struct ToJson {
  Json operator()(const auto& plain) const { return Json(plain); }
  Json operator()(const Record& record) const {
    Json object = Json::object();
    for (const Field& field : record) object[field.name] = std::visit(*this, field.value);
    return object;
  }
  Json operator()(const std::vector<Record>& records) const {
    Json array = Json::array();
    for (const Record& record : records) array.push_back((*this)(record));
    return array;
  }
};

}  // namespace

void Report::add_notice(const std::string& name, const std::string& notice) {
  auto found = std::ranges::find(notices_, notice, &Notice::text);
  if (found == notices_.end()) found = notices_.insert(found, {notice, name, {}});
  found->names.insert(name);
}

void Report::end_file(const std::string& name) {
  files_.push_back(std::move(fields_));
  if (!text_.empty()) files_text_ += fmt::format("{}{}:\n{}", files_text_.empty() ? "" : "\n", name, text_);
  forget_results();
}

void Report::forget_results() {
  fields_.clear();
  text_.clear();
}

void Report::print() const {
  std::vector<std::string> notices;
  for (const auto& [text, name, names] : notices_) {
    const std::string others = names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "";
    notices.push_back(name.empty() ? text : fmt::format("{}{}: {}", name, others, text));
    if (!quiet) fmt::print(stderr, "clkit: {}\n", notices.back());
  }
  if (!json) return fmt::print("{}{}", files_text_, text_);
  Json object = ToJson{}(fields_);
  if (has_files()) object["files"] = ToJson{}(files_);
  object["notices"] = notices;
  // A file's name need not be valid UTF-8.
  fmt::print("{}\n", object.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace clkit::cli
