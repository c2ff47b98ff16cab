#include "clkit/runtime/tuning.hpp"

#include <algorithm>
#include <sstream>

#include "clkit/runtime/cache.hpp"
#include "runtime/embedded_files.hpp"
#include "runtime/fail.hpp"
#include "runtime/parameters.hpp"
#include "runtime/program_store.hpp"

namespace clkit {
namespace {

const Parameter* find_parameter(std::string_view name) {
  const auto found = std::ranges::find(parameters(), name, &Parameter::name);
  return found == parameters().end() ? nullptr : &*found;
}

bool is_candidate(const Device& device, std::string_view name, int value) {
  const Parameter* parameter = find_parameter(name);
  return parameter != nullptr && std::ranges::count(parameter->candidates(device), value) > 0;
}

/// A cache of its own gives checksums and writing by rename, and is spared when the binaries are cleared.
BinaryCache open_store(const ContextOptions& options) {
  constexpr Index limit_bytes = Index{1} << 20;
  const std::filesystem::path binaries = options.cache_dir.value_or(BinaryCache::default_directory());
  return BinaryCache{binaries.empty() ? binaries : binaries / "tuning", limit_bytes};
}

/// With the limits, since a device may stand in for a weaker one.
std::string identity(const Device& device) {
  std::string text =
      fmt::format("{}\n{} {} {} {} {}\n", driver_identity(device), to_string(device.kind),
                  device.vector_bytes, device.warp_size, device.max_group_size, device.local_memory_bytes);
  for (const EmbeddedFile& file : embedded_files()) text += file.text;
  return text;
}

}  // namespace

std::span<const Parameter> parameters() {
  static const std::vector<Parameter> all{
      {"sweep.group", {64, 256}, {}},
      {"sweep.lanes", {}, {4, 8, 16}},
      {"sweep.steps", {2, 8}, {}},
      {"sweep.gradient_steps", {2, 4}, {}},
      {"direct.rows", {4, 8}, {4, 16}},
      {"direct.group", {32, 128, 256}, {}},
      {"clip.group", {64, 256}, {}},
      {"clip.batches", {5, 17}, {}},
      {"fft.lanes", {}, {4, 8, 16}},
      {"fft.radix", {8, 16}, {8, 16}},
      {"fft.largest_group", {128, 256}, {}},
      {"fft.group", {64, 256, 512}, {}},
      {"fft.run_bytes", {64, 256}, {128, 512}},
      {"fft.part_kib", {128, 512}, {512, 8192}},
  };
  return all;
}

std::vector<int> Parameter::candidates(const Device& device) const {
  std::vector<int> values = device.vector_bytes > 0 ? vector_candidates : scalar_candidates;
  if (name.ends_with(".lanes")) std::erase(values, device.lanes<float>());
  if (name.ends_with("group")) std::erase_if(values, [&](int size) { return size > device.max_group_size; });
  return values;
}

std::optional<int> tuned(const Device& device, std::string_view name, bool is_double) {
  if (is_double || !device.tuning) return {};
  const auto found = device.tuning->find(name);
  if (found == device.tuning->end() || !is_candidate(device, name, found->second)) return {};
  return found->second;
}

Tuning stored_tuning(const Device& device, const ContextOptions& options) {
  const BinaryCache store = open_store(options);
  std::error_code unreadable;
  if (!std::filesystem::exists(store.directory(), unreadable)) return {};
  std::istringstream lines{store.load(identity(device)).value_or("")};
  Tuning tuning;
  std::string name;
  for (int value = 0; lines >> name >> value;) {
    if (!is_candidate(device, name, value)) return {};
    tuning[name] = value;
  }
  return tuning;
}

void store_tuning(const Device& device, const Tuning& tuning, const ContextOptions& options) {
  std::string lines;
  for (const auto& [name, value] : tuning) {
    if (!is_candidate(device, name, value)) fail("{} = {} is no candidate on {}", name, value, device.name);
    lines += fmt::format("{} {}\n", name, value);
  }
  const BinaryCache store = open_store(options);
  if (store.directory().empty())
    fail("there is no folder for the tuning: set CLKIT_CACHE_DIR, XDG_CACHE_HOME or HOME");
  const std::string key = identity(device);
  store.store(key, lines, "tuning", device.name);
  if (store.load(key) != lines) fail("{}: cannot store the tuning there", store.directory().string());
}

}  // namespace clkit
