#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "clkit/io/reader.hpp"

/// A fresh folder, removed with all it holds.
class Folder {
 public:
  Folder() : path_(std::filesystem::temp_directory_path() / "clkit-io-XXXXXX") {
    if (!::mkdtemp(path_.data())) throw std::runtime_error("cannot make " + path_);
  }
  ~Folder() { std::filesystem::remove_all(path_); }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  auto entry_count() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

  std::string file(const std::string& name, const std::string& bytes) const {
    std::ofstream(*this / name, std::ios::binary) << bytes;
    return *this / name;
  }

 private:
  std::string path_;
};

inline std::string contents(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

template <class T = double>
std::vector<T> read_all(const std::string& path) {
  const auto reader = clkit::io::open_reader(path);
  std::vector<T> values(clkit::element_count(reader->info().shape));
  reader->read(0, values);
  return values;
}

inline clkit::io::Header header_of(const std::vector<std::string>& records) {
  clkit::io::Header header;
  for (const std::string& record : records) header.append(clkit::io::Card(record));
  return header;
}
