#pragma once

#include <functional>

#include "clkit/io/writer.hpp"

namespace clkit::io {

/// The type in which `format` holds the values of a file of type `source`: the same one where it can, and
/// reals for integers that are scaled or may be blank.
StoredType matching_type(const StoredType& source, Format format);

/// Copies every element, a block at a time, and calls `advance` with each block's count. The writer's type
/// may differ from the file's, in which case values are rounded to the nearest. Throws if one is out of its
/// range.
void copy_values(Reader& reader, Writer& writer, const std::function<void(Index)>& advance = {});

}  // namespace clkit::io
