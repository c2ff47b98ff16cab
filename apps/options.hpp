#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "clkit/error.hpp"
#include "clkit/shape.hpp"

// CLI11 is slow to compile, so only options.cpp sees it.
namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace clkit::cli {

/// The command line is wrong whatever the files hold: exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Takes an option's text, or throws Error to say what is wrong with it.
using Setter = std::function<void(const std::string&)>;

class Option {
 public:
  Option(CLI::Option* option, Setter set) : option_(option), set_(std::move(set)) {}
  Option& required();
  Option& repeatable();
  Option& defaults_to(const std::string& text);

 private:
  CLI::Option* option_;
  Setter set_;
};

/// The options of one command, or of the program. Names are as "-o,--output", or "IN" for a positional.
class Options {
 public:
  explicit Options(CLI::App& app) : app_(&app) {}

  [[nodiscard]] Options command(const std::string& name, const std::string& summary);
  /// Options added through the result are listed apart in --help, and are no part of settings().
  [[nodiscard]] Options common() const;

  Option add(const std::string& names, const std::string& placeholder, const std::string& help, Setter set);
  void flag(const std::string& names, const std::string& help, bool& target);
  /// An option that so far has a single value, accepted so that scripts can spell it out.
  void fixed(const std::string& names, const std::string& help, const std::string& value);
  template <class T>
  Option choice(const std::string& names, const std::string& help, T& target,
                std::vector<std::pair<std::string, std::type_identity_t<T>>> choices) {
    std::string words;
    for (const auto& choice : choices) words += (words.empty() ? "" : "|") + choice.first;
    return add(names, words, help, [&target, choices, words](const std::string& text) {
      for (const auto& [word, value] : choices) {
        if (word == text) return void(target = value);
      }
      throw Error("'" + text + "' is not one of " + words);
    });
  }

  /// What to do once the whole line has been parsed, if this command was on it.
  void on_run(std::function<void()> run);
  /// The command with the values in force, defaults included, and its files without their folders.
  [[nodiscard]] std::string settings() const;

 private:
  CLI::App* app_;
  const char* group_ = "Options";
};

/// Lets `declare` add the commands, then runs the chosen one or prints the help or version asked for.
void run_command_line(int argc, char** argv, const std::function<void(Options)>& declare);

std::vector<std::string> comma_separated(const std::string& text);

Setter store(std::string& target);
template <class T, class Parse>
Setter store(T& target, Parse parse) {
  return [&target, parse](const std::string& text) { target = parse(text); };
}
/// Appends each of the comma-separated items.
template <class T, class Parse>
Setter store_list(std::vector<T>& target, Parse parse) {
  return [&target, parse](const std::string& text) {
    for (const std::string& item : comma_separated(text)) target.push_back(parse(item));
  };
}

/// Infinity is a number; NaN is not.
double to_number(const std::string& text);
double to_finite(const std::string& text);
Index to_integer(const std::string& text, Index lowest, Index highest);
/// NumPy's numbering, where -1 is the last.
int to_axis(const std::string& text);

}  // namespace clkit::cli
