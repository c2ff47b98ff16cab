#include "options.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <filesystem>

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

std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App* reached = &app;
  std::string words = app.get_name();
  while (!reached->get_subcommands().empty()) {
    reached = reached->get_subcommands().front();
    words += " " + reached->get_name();
  }
  const std::string names = command_names(*reached);
  return (names.empty() ? error.what() : "expected one of the commands " + names) + "; see " + words +
         " --help";
}

}  // namespace

Option& Option::required() {
  option_->required();
  return *this;
}

Option& Option::repeatable() {
  option_->take_all();
  return *this;
}

Option& Option::defaults_to(const std::string& text) {
  option_->default_str(text);
  set_(text);
  return *this;
}

Options Options::command(const std::string& name, const std::string& summary) {
  app_->require_subcommand(1);
  return Options(*app_->add_subcommand(name, summary)->require_subcommand(0));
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

void Options::fixed(const std::string& names, const std::string& help, const std::string& value) {
  add(names, value, help, [value](const std::string& text) {
    if (text != value) throw Error("'" + text + "' is not available, only " + value);
  }).defaults_to(value);
}

void Options::on_run(std::function<void()> run) { app_->final_callback(std::move(run)); }

std::string Options::settings() const {
  std::string text = app_->get_name();
  for (const CLI::Option* option : app_->get_options()) {
    if (option->get_group() == common_group) continue;
    CLI::results_t values = option->results();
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

void run_command_line(int argc, char** argv, const std::function<void(Options)>& declare) {
  CLI::App app("Image and array processing on any OpenCL device.", "clkit");
  app.set_version_flag("--version", "clkit " CLKIT_VERSION);
  declare(Options(app));
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(explain(app, error));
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

int to_axis(const std::string& text) { return static_cast<int>(to_integer(text, -99, 98)); }

std::vector<std::string> comma_separated(const std::string& text) {
  std::vector<std::string> items(1);
  for (const char c : text) c == ',' ? void(items.emplace_back()) : items.back().push_back(c);
  return items;
}

}  // namespace clkit::cli
