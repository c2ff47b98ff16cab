// What is wrong with a chain whatever its files hold.
#include "chain.hpp"
#include "clkit/io/preview.hpp"
#include "file_names.hpp"

namespace clkit::cli {
namespace {

void check_preview(const Chain::Link& link, bool has_many) {
  if (link.preview.empty()) return;
  if (link.command->product() != Product::array)
    throw UsageError(fmt::format("--preview shows an array, and {} gives none", link.name));
  if (is_folder(link.preview)) return;
  if (has_many) throw UsageError("--preview: there are many results, so this must be a folder, such as png/");
  try {
    io::check_preview_name(link.preview);
  } catch (const Error& error) {
    throw UsageError(fmt::format("--preview: {}; a folder's name ends in /", error.what()));
  }
}

void check_result_table(const Chain::Link& link, bool has_many) {
  const std::string name = link.command->result_table();
  if (name.empty() || is_folder(name)) return;
  if (has_many) throw UsageError(name + ": there are many results, so this must be a folder, such as csv/");
  if (has_output_format(name))
    throw UsageError(fmt::format("{}: is the name of an array, and {} writes CSV there", name, link.name));
}

}  // namespace

void Chain::check_usage() const {
  bool has_many = inputs_.size() > 1;
  for (const Link& link : links_) {
    if (link.command->own_input() && &link != &links_.front())
      throw UsageError(link.name + " reads no array, so it must be the first command");
    if (link.command->own_input() && has_many)
      throw UsageError(
          fmt::format("{} reads one file, not both {} and {}", link.name, inputs_[0], inputs_[1]));
    link.command->check_usage();
    const Product product = link.command->product();
    const bool is_last = &link == &links_.back();
    has_many = has_many && !link.command->joins_inputs();
    if (product != Product::array && !is_last)
      throw UsageError(link.name + " gives no array with these options, so no command can follow it");
    if (link.output.empty()) {
      if (product == Product::array && is_last && link.preview.empty() &&
          link.command->result_table().empty())
        throw UsageError("-o FILE is required");
    } else if (product == Product::report) {
      throw UsageError("-o: with these options there is no array to write");
    } else if (has_many && !is_folder(link.output)) {
      throw UsageError(
          fmt::format("-o: {} and {} are both inputs, so this must be a folder, such as results/", inputs_[0],
                      inputs_[1]));
    } else if (!has_many && inputs_.size() > 1 && is_folder(link.output)) {
      throw UsageError("-o: the inputs give one result, so this must be a file");
    } else if (product == Product::table && has_output_format(link.output)) {
      throw UsageError(
          fmt::format("-o: {} is the name of an array, and {} writes CSV", link.output, link.name));
    } else if (product == Product::array && !is_folder(link.output)) {
      try {
        io::output_format(link.output);
      } catch (const Error& error) {
        throw UsageError(fmt::format("-o: {}; a folder's name ends in /", error.what()));
      }
    }
    check_preview(link, has_many);
    check_result_table(link, has_many);
  }
}

}  // namespace clkit::cli
