#pragma once

#include <functional>

#include "clkit/io/reader.hpp"

namespace clkit::io {

/// Reads any number of files as one array of shape (frames, rows, columns). A file is one frame, or a cube or
/// pages of them. It has the first file's header, and the type that needs most precision.
/// `inspect` sees each file once. A file with frames of another shape is refused, by name.
std::unique_ptr<Reader> open_frames(const std::vector<std::string>& paths, const ReadOptions& options = {},
                                    const std::function<void(const FileInfo&)>& inspect = {});

/// The shape (frames, rows, columns) of a stack once the frames of `added` have joined it. `stack` may be
/// empty. The names are for the error if the frames differ in shape.
Shape with_frames(const Shape& stack, const std::string& first_name, const Shape& added,
                  const std::string& name);

/// Whether an axis of this CTYPE counts colours, spectral channels or polarisations.
bool parts_unlike_planes(const std::string& type);

/// Throws if taking every plane for a frame would mix planes that show different things: if they lie along
/// several axes, or if the array `is_one_of_many` and they are its colours, channels or polarisations.
void check_planes_are_frames(const Shape& shape, const Header& header, bool is_one_of_many);

/// The names in a text file, one a line. Empty lines, lines that start with '#' and white space or double
/// quotes around a name are left out.
std::vector<std::string> read_file_list(const std::string& path);
std::vector<std::string> parse_file_list(std::string_view text);

}  // namespace clkit::io
