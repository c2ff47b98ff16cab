#pragma once

#include "clkit/io/writer.hpp"

namespace clkit::io {

/// Adds a second image, of the first one's shape and floating-point type, to a FITS file that was begun with
/// the header `primary`. That should have EXTEND = T. Returns where in `writer.file()` the caller is to put
/// the values, as `writer.stored_type()`.
Index append_image(Writer& writer, const Shape& shape, const Header& primary, const Header& cards);

}  // namespace clkit::io
