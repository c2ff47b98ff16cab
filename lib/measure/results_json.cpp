// The file that holds results. Users keep it, so a change that old readers would misread needs a new version.

#include <cerrno>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>
#include <system_error>

#include "clkit/measure/results.hpp"
#include "measure/wording.hpp"
#include "runtime/fail.hpp"

namespace clkit::measure {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "clkit bench";
constexpr Index format_version = 1;
constexpr std::size_t largest_file = std::size_t{4} << 20;
constexpr std::size_t longest_list = 256;

// A driver's text need not be valid UTF-8.
std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

Json to_json(const Measurement& measurement, std::optional<double> share) {
  if (!measurement.error.empty()) return {{"name", measurement.name}, {"error", measurement.error}};
  Json json{{"name", measurement.name},
            {"shape", measurement.shape},
            {"bytes", measurement.bytes},
            {"seconds", measurement.seconds},
            {"spread", measurement.spread}};
  if (measurement.bytes > 0) json["gigabytes_per_second"] = measurement.gigabytes_per_second();
  if (share) json["share_of_copy"] = *share;
  return json;
}

Json to_json(const DeviceResults& device) {
  Json json{{"name", device.name},     {"kind", device.kind},     {"platform", device.platform},
            {"driver", device.driver}, {"tuning", device.tuning}, {"side", device.side},
            {"limits", Json::array()}, {"kernels", Json::array()}};
  for (const Measurement& limit : device.limits) json["limits"].push_back(to_json(limit, {}));
  for (const Measurement& kernel : device.kernels)
    json["kernels"].push_back(to_json(kernel, device.share_of_copy(kernel)));
  return json;
}

/// A value of the file, which knows its place there for errors.
struct Node {
  const nlohmann::json& json;
  std::string place;

  void require(bool holds, std::string_view what) const {
    if (!holds) fail("damaged: {} should be {}", place, what);
  }
  [[nodiscard]] Node operator[](const std::string& key) const {
    require(json.is_object(), "an object");
    const std::string inner = (place.empty() ? "" : place + ".") + printable(key);
    if (!json.contains(key)) fail("damaged: {} is missing", inner);
    return {json[key], inner};
  }
  [[nodiscard]] std::vector<Node> items() const {
    require(json.is_array() && json.size() <= longest_list,
            fmt::format("a list of at most {}", longest_list));
    std::vector<Node> nodes;
    for (const auto& item : json) nodes.push_back({item, fmt::format("{}[{}]", place, nodes.size())});
    return nodes;
  }
  [[nodiscard]] std::string text() const {
    require(json.is_string(), "text");
    return json.get<std::string>();
  }
  [[nodiscard]] double number(double lowest, double highest) const {
    require(json.is_number() && json.get<double>() >= lowest && json.get<double>() <= highest,
            fmt::format("a number from {} to {}", lowest, highest));
    return json.get<double>();
  }
  [[nodiscard]] Index count(double highest = 1e15) const {
    const auto whole = static_cast<Index>(number(0, highest));
    require(static_cast<double>(whole) == json.get<double>(), "a whole number");
    return whole;
  }
};

Measurement to_measurement(const Node& node) {
  Measurement measurement{node["name"].text()};
  if (node.json.contains("error")) {
    measurement.error = node["error"].text();
    node["error"].require(!measurement.error.empty(), "a message");
    return measurement;
  }
  for (const Node& extent : node["shape"].items()) measurement.shape.push_back(extent.count());
  measurement.bytes = node["bytes"].count();
  measurement.seconds = node["seconds"].number(1e-12, 1e6);
  measurement.spread = node["spread"].number(0, 1e12);
  return measurement;
}

DeviceResults to_device(const Node& node) {
  DeviceResults device{node["name"].text(), node["kind"].text(), node["platform"].text(),
                       node["driver"].text()};
  device.side = node["side"].count();
  const Node tuning = node["tuning"];
  tuning.require(tuning.json.is_object(), "an object");
  for (const auto& item : tuning.json.items())
    device.tuning[item.key()] = static_cast<int>(tuning[item.key()].count(std::numeric_limits<int>::max()));
  for (const auto& [key, list] :
       {std::pair{"limits", &device.limits}, std::pair{"kernels", &device.kernels}}) {
    for (const Node& item : node[key].items()) {
      Measurement measurement = to_measurement(item);
      item["name"].require(device.find(measurement.name) == nullptr, "used only once");
      list->push_back(std::move(measurement));
    }
  }
  return device;
}

Results parse(const std::string& text) {
  nlohmann::json json;
  try {
    json = nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    if (text.empty()) fail("the file is empty");
    if (error.byte > text.size()) fail("the JSON is cut short");
    fail("not JSON in UTF-8, as `clkit bench -o FILE.json` writes it: see line {}",
         1 + std::count(text.begin(), text.begin() + static_cast<Index>(error.byte) - 1, '\n'));
  } catch (const nlohmann::json::out_of_range&) {
    fail("damaged: a number is too large");
  }
  if (!json.contains("format") || json["format"] != format_name)
    fail(R"(not results of `clkit bench`: it lacks "format": "{}")", format_name);
  const Node root{json, ""};
  if (const Index version = root["version"].count(); version != format_version)
    fail("the format has version {}, and this clkit reads version {}", version, format_version);
  Results results;
  for (const Node& device : root["devices"].items()) results.push_back(to_device(device));
  root["devices"].require(!results.empty(), "one or more");
  return results;
}

}  // namespace

std::string printable(const std::string& text) {
  std::string line = Json::parse(dump(text.substr(0, text.find('\n')))).get<std::string>();
  std::ranges::replace_if(
      line, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, ' ');
  return line;
}

std::string format_json(const Results& results, const std::vector<Comparison>& comparisons) {
  Json json{{"format", format_name}, {"version", format_version}, {"devices", Json::array()}};
  for (const DeviceResults& device : results) json["devices"].push_back(to_json(device));
  for (const Comparison& comparison : comparisons) {
    for (const Change& change : comparison.changes) {
      Json entry{{"name", change.name}, {"verdict", change.verdict}};
      if (change.speedup) entry["speedup"] = *change.speedup;
      json["devices"].at(comparison.device)["changes"].push_back(entry);
    }
  }
  return dump(json) + '\n';
}

Results read_results(const std::string& path) try {
  std::ifstream file{path, std::ios::binary};
  std::string text(largest_file + 1, '\0');
  if (!file || file.read(text.data(), std::ssize(text)).bad())
    fail("cannot read: {}", std::generic_category().message(errno));
  text.resize(file.gcount());
  if (text.size() > largest_file) fail("too large for results of `clkit bench`");
  return parse(text);
} catch (const Error& error) {
  fail("{}: {}", path, error.what());
}

}  // namespace clkit::measure
