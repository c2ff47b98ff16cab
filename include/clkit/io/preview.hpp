#pragma once

#include "clkit/io/output_file.hpp"
#include "clkit/io/reader.hpp"

namespace clkit::io {

/// Throws unless the name ends in .png, so that a picture never takes the place of data.
void check_preview_name(const std::string& path);

/// Draws an array as a PNG, in a few MB of memory whatever its size: an image with a colour bar, up to 12
/// evenly spaced planes of a cube, or a curve if it has a single row. Complex values show their modulus. The
/// caller commits the file.
void write_preview(Reader& reader, OutputFile& file);
/// The same with the array's axes taken from `header`, for formats that keep none. The title is the name
/// of the reader's file, unless another `name` is given.
void write_preview(Reader& reader, const Header& header, OutputFile& file, const std::string& name = {});

}  // namespace clkit::io
