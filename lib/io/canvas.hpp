#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "clkit/io/output_file.hpp"
#include "clkit/shape.hpp"

namespace clkit::io {

using Colour = std::array<std::uint8_t, 3>;

/// A picture to draw on, with y running down. What falls outside it is cut off.
class Canvas {
 public:
  static constexpr Index letter_width = 12;
  static constexpr Index letter_height = 16;

  Canvas(Index width, Index height, Colour background)
      : width_(width), height_(height), pixels_(width * height, background) {}

  static Index text_width(std::string_view letters) { return std::ssize(letters) * letter_width; }

  void fill(Index x, Index y, Index width, Index height, Colour colour);
  /// From its top left corner. Bytes outside printable ASCII show as '?'.
  void text(Index x, Index y, std::string_view letters, Colour colour);
  void write_png(OutputFile& file) const;

 private:
  Index width_;
  Index height_;
  std::vector<Colour> pixels_;
};

}  // namespace clkit::io
