#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace clkit::io {

/// A keyword that names WCS axes, which FITS counts from 1, fastest first: CRPIX2, PC1_2A, PV2_1.
struct AxisKeyword {
  std::string stem;
  int axis = 0;
  std::optional<int> second = {};  ///< Another axis in a matrix, else a parameter's number.
  std::string alternate = {};      ///< The letter of an alternate description, if any.

  static std::optional<AxisKeyword> parse(std::string_view keyword);
  bool is_matrix() const { return stem == "PC" || stem == "CD" || stem == "LTM"; }
  std::string text() const;
};

enum class SkyAxis { none, longitude, latitude };

SkyAxis sky_axis(std::string_view ctype);
bool is_spectral(std::string_view ctype);

}  // namespace clkit::io
