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

/// Whatever the letter case.
bool same_word(const std::string& a, const std::string& b);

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

class Chain;

/// Where a command stands among those that `then` joins.
struct Place {
  Chain* chain = nullptr;
  bool is_first = true;
  bool is_last = true;
};

/// The options of one command, or of the program. Names are as "-o,--output", or "IN" for a positional.
class Options {
 public:
  Options(CLI::App& app, const Place& place) : app_(&app), place_(place) {}

  /// `example` is what follows "clkit " in a line that --help shows.
  [[nodiscard]] Options command(const std::string& name, const std::string& summary,
                                const std::string& example = {});
  /// Options added through the result are listed apart in --help, and are no part of settings().
  [[nodiscard]] Options common() const;

  Option add(const std::string& names, const std::string& placeholder, const std::string& help, Setter set);
  void flag(const std::string& names, const std::string& help, bool& target);
  template <class T>
  Option choice(const std::string& names, const std::string& help, T& target,
                std::vector<std::pair<std::string, std::type_identity_t<T>>> choices) {
    std::string words;
    for (const auto& choice : choices) words += (words.empty() ? "" : "|") + choice.first;
    return add(names, words, help, [&target, choices, words](const std::string& text) {
      for (const auto& [word, value] : choices) {
        if (same_word(word, text)) return void(target = value);
      }
      throw Error("'" + text + "' is not one of " + words);
    });
  }

  /// What to do once the whole line has been parsed, if this command was on it.
  void on_run(std::function<void()> run);
  /// The same for a command that can be part of a chain.
  void on_link(std::function<void()> run);
  [[nodiscard]] const Place& place() const { return place_; }

  /// Once all operands are added, lets the first be given many times, before the second if there is one.
  void repeat_first_operand();
  [[nodiscard]] std::vector<std::string> first_operands() const;

  [[nodiscard]] std::string name() const;
  /// What follows the command and its inputs: the values in force, defaults included, and files without their
  /// folders.
  [[nodiscard]] std::string settings() const;

 private:
  CLI::App* app_;
  Place place_;
  const char* group_ = "Options";
};

/// Lets `declare` add the commands, then runs the chosen ones or prints the help or version asked for.
void run_command_line(int argc, char** argv, Chain& chain, const std::function<void(Options)>& declare);

/// Without the spaces around each item.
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
/// Such as 512M or 1.5GiB. All units are powers of 1024.
Index to_bytes(const std::string& text);
/// NumPy's numbering, where -1 is the last.
int to_axis(const std::string& text);

}  // namespace clkit::cli
