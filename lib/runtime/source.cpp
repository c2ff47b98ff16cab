#include "clkit/runtime/source.hpp"

#include <algorithm>
#include <set>

#include "runtime/embedded_files.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

/// `text` inside a C string literal. '?' could start a trigraph.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || letter == '?') result += '\\';
    result += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  return result;
}

/// Expands includes itself, since drivers cannot see embedded files and the cache keys on the full text.
class Expansion {
 public:
  std::string text;

  void append(const Source& source) {
    if (included_once_.contains(source.name)) return;
    if (++depth_ > 32) fail("{}: includes itself without #pragma once", source.name);
    mark_line(source, 1);
    std::string_view rest = source.text;
    for (int number = 1; !rest.empty(); ++number) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      append_line(source, number, line);
    }
    --depth_;
  }

 private:
  void append_line(const Source& source, int number, std::string_view line) {
    constexpr std::string_view include = "#include \"";
    if (line.starts_with(include)) {
      const std::string_view path = line.substr(include.size());
      append(embedded(path.substr(0, path.find('"'))));
      mark_line(source, number + 1);
    } else if (line == "#pragma once") {
      included_once_.insert(source.name);
      text += '\n';
    } else {
      text.append(line).push_back('\n');
      // Marks inside a skipped branch are skipped too, so restate the position after each branch.
      if (line.starts_with("#endif") || line.starts_with("#el")) mark_line(source, number + 1);
    }
  }

  void mark_line(const Source& source, int number) {
    text += fmt::format("#line {} \"{}\"\n", number, escaped(source.name));
  }

  std::set<std::string> included_once_;
  int depth_ = 0;
};

}  // namespace

Define::Define(std::string macro, Index number) : Define(std::move(macro), std::to_string(number)) {}

Define::Define(std::string macro, std::string code) : name(std::move(macro)), value(std::move(code)) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  if (name.empty() || name.find_first_not_of(letters) != std::string::npos) {
    fail("\"{}\" is not a macro name", escaped(name));
  }
  if (value.find_first_of("\r\n") != std::string::npos || value.ends_with('\\')) {
    fail("the value of {} must be a single line", name);
  }
}

Source embedded(std::string_view path) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path == path) return {std::string{path}, std::string{file.text}};
  }
  fail("clkit has no kernel file \"{}\"", path);
}

std::string assemble(const Source& source, const Defines& defines) {
  Expansion expansion;
  for (const Define& define : defines)
    expansion.text += fmt::format("#define {} {}\n", define.name, define.value);
  expansion.append(embedded("runtime/prelude.cl"));
  expansion.append(source);
  return std::move(expansion.text);
}

Defines lane_defines(const Device& device, bool is_double, int lanes) {
  if (is_double && !device.has_fp64) fail("{} has no double precision", device.name);
  return {{"REAL", is_double ? "double" : "float"},
          {"REAL_IS_DOUBLE", is_double ? 1 : 0},
          {"REAL_SIZED_INT", is_double ? "long" : "int"},
          {"LANES", lanes}};
}

}  // namespace clkit
