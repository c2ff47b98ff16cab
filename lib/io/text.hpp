#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clkit/text.hpp"

namespace clkit::io {

std::string_view trimmed(std::string_view text);
/// Whether `text`, in any letter case, holds `word`, which is in lower case.
bool mentions(std::string_view text, std::string_view word);
std::vector<std::string_view> split(std::string_view text, char separator);

/// Bytes outside printable ASCII become \xNN.
std::string escaped(std::string_view text);

/// The whole text as a finite number, whatever the locale. Fortran's D exponent is accepted.
std::optional<double> parse_number(std::string_view text);
std::optional<long long> parse_integer(std::string_view text);

/// The degrees in one `unit`, if it is an angle.
std::optional<double> degrees_in(std::string_view unit);

inline bool is_printable(char c) { return c >= ' ' && c <= '~'; }

}  // namespace clkit::io
