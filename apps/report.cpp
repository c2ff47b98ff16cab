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

// Unlike JSON text, CBOR takes names that are not valid UTF-8.
std::string pack(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

}  // namespace

void Report::add_notice(const std::string& name, const std::string& notice) {
  auto found = std::ranges::find(notices_, notice, &Notice::text);
  if (found == notices_.end()) found = notices_.insert(found, {notice, name, {}});
  found->names.insert(name);
}

void Report::end_file(const std::string& name, std::size_t number) {
  files_[number] = {pack(ToJson{}(fields_)), text_.empty() ? "" : fmt::format("{}:\n{}", name, text_)};
  forget_results();
}

std::string Report::packed(bool with_files) const {
  Json notices = Json::array();
  for (const Notice& notice : notices_) {
    for (const std::string& name : notice.names) notices.push_back(Json::array({name, notice.text}));
  }
  Json files = Json::array();
  for (const auto& [number, file] : files_) {
    if (with_files) files.push_back(Json::array({number, Json::from_cbor(file.packed_fields), file.text}));
  }
  return pack(Json::array({notices, files}));
}

void Report::merge(const std::string& packed) {
  const Json other = Json::from_cbor(packed);
  for (const Json& notice : other[0]) add_notice(notice[0], notice[1]);
  for (const Json& file : other[1]) files_[file[0]] = {pack(file[1]), file[2]};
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
  if (!json) {
    const char* gap = "";
    for (const auto& [number, file] : files_) {
      if (!file.text.empty()) fmt::print("{}{}", std::exchange(gap, "\n"), file.text);
    }
    return fmt::print("{}", text_);
  }
  Json object = ToJson{}(fields_);
  for (const auto& [number, file] : files_) object["files"].push_back(Json::from_cbor(file.packed_fields));
  object["notices"] = notices;
  // A file's name need not be valid UTF-8.
  fmt::print("{}\n", object.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace clkit::cli
