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

void Report::print() const {
  if (!quiet) {
    for (const std::string& notice : notices_) fmt::print(stderr, "clkit: {}\n", notice);
  }
  if (!json) return fmt::print("{}", text_);
  Json object = ToJson{}(fields_);
  object["notices"] = notices_;
  // A file's name need not be valid UTF-8.
  fmt::print("{}\n", object.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace clkit::cli
