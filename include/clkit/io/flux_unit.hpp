#pragma once

#include <optional>
#include <string_view>

namespace clkit::io {

/// The janskys in one Jy, mJy, uJy or nJy, in any letter case. Nothing for "MJy", which is no millijansky.
std::optional<double> janskys_in(std::string_view unit);

}  // namespace clkit::io
