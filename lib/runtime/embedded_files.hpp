#pragma once

#include <span>
#include <string_view>

namespace clkit {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

/// The files under cl/. The build generates the definition.
std::span<const EmbeddedFile> embedded_files();

}  // namespace clkit
