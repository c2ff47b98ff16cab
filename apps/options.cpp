#include "options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>

#include "clkit/text.hpp"
#include "suggestion.hpp"

namespace clkit::cli {
namespace {

constexpr const char* common_group = "Common options";

template <class T>
bool read_whole(const std::string& text, T& value) {
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  return result.ec == std::errc{} && result.ptr == end;
}

std::string command_names(const CLI::App& app) {
  std::string names;
  for (const CLI::App* command : app.get_subcommands({}))
    names += (names.empty() ? "" : ", ") + command->get_name();
  return names;
}

// Empty unless a word that was not understood is near a command or option.
std::string suggestion(const CLI::App& app) {
  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  std::vector<std::string> options;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) options.push_back("--" + name);
  }
  for (const std::string& word : app.remaining()) {
    const bool is_option = word.starts_with('-');
    const std::string typed = word.substr(0, word.find('='));
    const std::string meant = likely_meant(typed, is_option ? options : commands);
    if (!meant.empty() && meant != typed)
      return fmt::format("'{}' is not {}; did you mean '{}'?", typed, is_option ? "an option" : "a command",
                         meant);
    if (!is_option && !commands.empty()) break;
  }
  return "";
}

std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App* reached = &app;
  std::string words = app.get_name();
  while (!reached->get_subcommands().empty()) {
    reached = reached->get_subcommands().front();
    words += " " + reached->get_name();
  }
  if (std::string hint = suggestion(*reached); !hint.empty()) return hint;
  const std::string names = command_names(*reached);
  return (names.empty() ? error.what() : "expected one of the commands " + names) + "; see " + words +
         " --help";
}

std::vector<CLI::Option*> operands(CLI::App& app) {
  return app.get_options([](CLI::Option* option) { return option->get_positional(); });
}

/// The values given so far to the options that hold for a whole chain.
using ChainValues = std::map<std::string, std::string>;

void check_agreement(const CLI::App& command, ChainValues& earlier) {
  for (const CLI::App* stage : command.get_subcommands()) check_agreement(*stage, earlier);
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    if (option->get_group() != common_group || option->empty() || name == "--output" || name == "--preview")
      continue;
    const std::string& value = option->results().back();
    if (const std::string& first = earlier.emplace(name, value).first->second; first != value)
      throw UsageError(
          fmt::format("{} holds for the whole chain, so it cannot be both {} and {}", name, first, value));
  }
}

/// False if it printed help.
bool run_link(std::vector<std::string> words, const Place& place, ChainValues& values,
              const std::function<void(Options)>& declare) {
  CLI::App app("Image and array processing on any OpenCL device.", "clkit");
  app.set_version_flag("--version", "clkit " CLKIT_VERSION);
  app.footer(
      "Commands on arrays can be joined with 'then':\n  clkit stack frames/*.fits then beam --kernel 3px -o "
      "smooth.fits");
  declare(Options(app, place));
  app.parse_complete_callback([&] {
    for (const CLI::App* command : app.get_subcommands()) check_agreement(*command, values);
  });
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(explain(app, error));
  }
  return true;
}

}  // namespace

Option& Option::required() {
  option_->required();
  return *this;
}

Option& Option::repeatable() {
  option_->take_all();
  if (option_->get_positional()) option_->expected(1, -1)->allow_extra_args();
  return *this;
}

Option& Option::defaults_to(const std::string& text) {
  option_->default_str(text);
  set_(text);
  return *this;
}

Options Options::command(const std::string& name, const std::string& summary, const std::string& example) {
  app_->require_subcommand(1);
  CLI::App* added = app_->add_subcommand(name, summary)->require_subcommand(0);
  added->footer(example.empty() ? "" : "Example:\n  clkit " + example);
  return {*added, place_};
}

Options Options::common() const {
  Options options = *this;
  options.group_ = common_group;
  return options;
}

Option Options::add(const std::string& names, const std::string& placeholder, const std::string& help,
                    Setter set) {
  const CLI::callback_t set_each = [set, name = comma_separated(names).front()](const CLI::results_t& texts) {
    try {
      for (const std::string& text : texts) set(text);
    } catch (const Error& error) {
      throw UsageError(name + ": " + error.what());
    }
    return true;
  };
  return {app_->add_option(names, set_each, help)->type_name(placeholder)->group(group_), std::move(set)};
}

void Options::flag(const std::string& names, const std::string& help, bool& target) {
  app_->add_flag(names, target, help)->disable_flag_override()->group(group_);
}

void Options::on_run(std::function<void()> run) {
  if (place_.is_first && place_.is_last) return on_link(std::move(run));
  on_link([name = name()] { throw UsageError(name + " cannot be joined to other commands with 'then'"); });
}

void Options::on_link(std::function<void()> run) { app_->final_callback(std::move(run)); }

// CLI11 fills operands from the left, so the last takes the surplus. Its setter sees its own value last.
void Options::repeat_first_operand() {
  const std::vector<CLI::Option*> all = operands(*app_);
  if (all.size() <= 2) all.back()->take_all()->allow_extra_args();
}

std::vector<std::string> Options::first_operands() const {
  const std::vector<CLI::Option*> all = operands(*app_);
  std::vector<std::string> words = all[0]->results();
  if (all.size() > 1 && all[1]->count() > 1)
    words.insert(words.end(), all[1]->results().begin(), all[1]->results().end() - 1);
  return words;
}

std::string Options::name() const {
  const CLI::App* parent = app_->get_parent();
  return (parent && parent->get_parent() ? parent->get_name() + " " : "") + app_->get_name();
}

std::string Options::settings() const {
  std::string text;
  for (const CLI::Option* option : app_->get_options()) {
    if (option->get_group() == common_group || (place_.is_first && option == operands(*app_)[0])) continue;
    CLI::results_t values = option->results();
    if (option->get_positional() && !values.empty()) values = {values.back()};
    const bool is_flag = option->get_items_expected_max() == 0;
    if (values.empty() && !is_flag && !option->get_default_str().empty())
      values = {option->get_default_str()};
    for (const std::string& value : values) {
      if (!option->get_positional()) text += " " + option->get_name();
      if (!is_flag) text += " " + std::filesystem::path(value).filename().string();
    }
  }
  return text;
}

void run_command_line(int argc, char** argv, Chain& chain, const std::function<void(Options)>& declare) {
  std::vector<std::vector<std::string>> links(1);
  for (int n = 1; n < argc; ++n) {
    argv[n] == std::string_view("then") ? void(links.emplace_back()) : links.back().push_back(argv[n]);
  }
  ChainValues values;
  for (std::size_t n = 0; n < links.size(); ++n) {
    if (links.size() > 1 && links[n].empty()) throw UsageError("'then' needs a command on each side");
    if (!run_link(links[n], {&chain, n == 0, n + 1 == links.size()}, values, declare)) return;
  }
}

Setter store(std::string& target) {
  return [&target](const std::string& text) {
    if (text.empty()) throw Error("the value is empty");
    target = text;
  };
}

double to_number(const std::string& text) {
  double value = 0;
  if (!read_whole(text, value) || std::isnan(value)) throw Error("'" + text + "' is not a number");
  return value;
}

double to_finite(const std::string& text) {
  const double value = to_number(text);
  if (std::isinf(value)) throw Error("'" + text + "' is not finite");
  return value;
}

Index to_integer(const std::string& text, Index lowest, Index highest) {
  Index value = 0;
  if (read_whole(text, value) && value >= lowest && value <= highest) return value;
  throw Error("'" + text + "' is not a whole number from " + std::to_string(lowest) + " to " +
              std::to_string(highest));
}

Index to_bytes(const std::string& text) {
  constexpr std::string_view prefixes = "kmgt";
  const std::size_t end = text.find_last_of("0123456789.") + 1;
  const std::string unit = CLI::detail::to_lower(CLI::detail::trim_copy(text.substr(end)));
  const std::size_t power = unit.empty() ? 0 : prefixes.find(unit[0]) + 1;
  const std::string rest = unit.substr(power > 0 ? 1 : 0);
  double number = 0;
  if (read_whole(text.substr(0, end), number) && (rest.empty() || rest == "b" || rest == "ib")) {
    const double bytes = std::ldexp(number, 10 * static_cast<int>(power));
    if (bytes >= 0x1p16 && bytes <= 0x1p60) return static_cast<Index>(bytes);
  }
  throw Error("'" + text + "' is not a size of 64K or more, such as 512M or 2G");
}

bool same_word(const std::string& a, const std::string& b) { return lower_case(a) == lower_case(b); }

int to_axis(const std::string& text) { return static_cast<int>(to_integer(text, -99, 98)); }

std::vector<std::string> comma_separated(const std::string& text) {
  std::vector<std::string> items(1);
  for (const char c : text) c == ',' ? void(items.emplace_back()) : items.back().push_back(c);
  for (std::string& item : items) CLI::detail::trim(item);
  return items;
}

}  // namespace clkit::cli
