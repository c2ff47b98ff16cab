#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <vector>

#include "clkit/error.hpp"

namespace clkit::cli {

/// Makes output folders, and takes back those that stay empty.
class NewFolders {
 public:
  NewFolders() = default;
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;
  ~NewFolders() {
    std::error_code not_empty;
    for (auto folder = made_.rbegin(); folder != made_.rend(); ++folder)
      std::filesystem::remove(*folder, not_empty);
  }

  void make(const std::string& folder) {
    std::error_code error;
    std::filesystem::path path;
    for (const std::filesystem::path& part : std::filesystem::path(folder)) {
      if (!std::filesystem::is_directory(path /= part, error) &&
          std::filesystem::create_directory(path, error))
        made_.push_back(path);
      if (error) break;
    }
    if (error) throw Error(fmt::format("{}: cannot make the folder: {}", folder, error.message()));
  }

 private:
  std::vector<std::string> made_;
};

}  // namespace clkit::cli
