#pragma once

#include <span>
#include <string>
#include <vector>

// What the names on a command line stand for.
namespace clkit::cli {

/// Whether the extension is that of an array format which clkit writes.
bool has_output_format(const std::string& name);
bool is_compressed(const std::string& name);
/// Whether an output's name means a folder: it ends in /, or is one already and no array's name.
bool is_folder(const std::string& name);

enum class Content { real, complex, table };

/// `given` itself, or for a folder the input's name in it, with an extension that suits the content.
std::string file_name(const std::string& given, const std::string& input, Content content);
/// For an array that is only drawn. Its format decides which way up, so that follows the input's.
std::string unkept_name(const std::string& preview, const std::string& input, bool is_complex);

/// The words, with each @FILE replaced by the names that it lists.
std::vector<std::string> input_names(const std::vector<std::string>& words);
/// For HISTORY: without their folders, each after a space. Of very many, only the first and the last.
std::string list_names(std::span<const std::string> paths);

}  // namespace clkit::cli
