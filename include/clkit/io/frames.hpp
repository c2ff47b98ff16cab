#pragma once

#include <functional>

#include "clkit/io/reader.hpp"

namespace clkit::io {

/// Reads any number of files as one array of shape (frames, rows, columns). A file is one frame, or a cube or
/// pages of them. It has the first file's header, and the type that needs most precision.
/// `inspect` sees each file once. A file with frames of another shape is refused, by name.
std::unique_ptr<Reader> open_frames(const std::vector<std::string>& paths, const ReadOptions& options = {},
                                    const std::function<void(const FileInfo&)>& inspect = {});

/// The names in a text file, one a line. Empty lines, lines that start with '#' and white space around a name
/// are left out.
std::vector<std::string> read_file_list(const std::string& path);
std::vector<std::string> parse_file_list(std::string_view text);

}  // namespace clkit::io
