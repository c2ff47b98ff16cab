#include "file_names.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "clkit/io/frames.hpp"
#include "clkit/io/writer.hpp"
#include "options.hpp"

namespace clkit::cli {
namespace {

namespace fs = std::filesystem;

bool is_fits(const std::string& name) {
  return has_output_format(name) && io::output_format(name) == io::Format::fits;
}

}  // namespace

bool has_output_format(const std::string& name) try {
  io::output_format(name);
  return true;
} catch (const Error&) {
  return false;
}

bool is_folder(const std::string& name) {
  std::error_code ignored;
  return name.ends_with('/') || (!has_output_format(name) && fs::is_directory(name, ignored));
}

bool is_compressed(const std::string& name) {
  const fs::path extension = fs::path(name).extension();
  return same_word(extension, ".gz") || same_word(extension, ".fz");
}

std::string file_name(const std::string& given, const std::string& input, Content content) {
  if (!is_folder(given)) return given;
  fs::path name = fs::path(input.empty() ? "result" : input).filename();
  while (is_compressed(name)) name.replace_extension();
  if (content == Content::table) return given / name.replace_extension(".csv");
  if (same_word(name.extension(), ".wav") || same_word(name.extension(), ".flac")) {
    name.replace_extension(".fits");
  } else if (!has_output_format(name)) {
    name += ".fits";
  }
  if (content == Content::complex && is_fits(name)) name.replace_extension(".npy");
  return given / name;
}

std::string unkept_name(const std::string& preview, const std::string& input, bool is_complex) {
  const std::string usual = file_name("./", input, is_complex ? Content::complex : Content::real);
  return preview + (is_fits(usual) ? ".fits" : ".npy");
}

std::vector<std::string> input_names(const std::vector<std::string>& words) {
  std::vector<std::string> all;
  for (const std::string& word : words) {
    if (word.empty() || word == "@") throw UsageError("an input's name is empty");
    const std::vector<std::string> names =
        word[0] == '@' ? io::read_file_list(word.substr(1)) : std::vector{word};
    all.insert(all.end(), names.begin(), names.end());
  }
  return all;
}

std::string list_names(std::span<const std::string> paths) {
  constexpr std::size_t most_names = 100;
  const auto name = [](const std::string& path) { return fs::path(path).filename().string(); };
  if (paths.size() > most_names)
    return fmt::format(" {} ... {} ({} files)", name(paths.front()), name(paths.back()), paths.size());
  std::string names;
  for (const std::string& path : paths) names += path.empty() ? "" : " " + name(path);
  return names;
}

}  // namespace clkit::cli
