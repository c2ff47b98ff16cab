#include "canvas.hpp"

#include <fmt/format.h>
#include <png.h>

#include <algorithm>

#include "clkit/error.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

constexpr Index dot = 2;
constexpr Index dots_across = Canvas::letter_width / dot;
constexpr Index dots_down = Canvas::letter_height / dot;
constexpr Index letters_a_line = 16;

// ASCII from the space on.
constexpr std::string_view font =
    // ! " # $ % & ' ( ) * + , - . /
    "        #    # #   # #    #   ##     ##     #      #   #                                      # "
    "        #    # #   # #   #### ##  # #  #    #     #     #     #     #                         # "
    "        #         ##### # #      #  # #          #       #  # # #   #                        #  "
    "        #          # #   ###    #    #           #       #   ###  #####       #####         #   "
    "        #         #####   # #  #    # # #        #       #  # # #   #                      #    "
    "                   # #  ####  #  ## #  #          #     #     #     #     #          ##   #     "
    "        #          # #    #      ##  ## #          #   #                  #          ##   #     "
    "                                                                         #                      "
    // 0 1 2 3 4 5 6 7 8 9 : ; < = > ?
    " ###    #    ###  ####     #  #####   ##  #####  ###   ###                 #         #     ###  "
    "#   #  ##   #   #     #   ##  #      #        # #   # #   #  ##    ##     #           #   #   # "
    "#  ##   #       #     #  # #  ####  #        #  #   # #   #  ##    ##    #    #####    #      # "
    "# # #   #      #   ###  #  #      # ####    #    ###   ####             #               #    #  "
    "##  #   #     #       # #####     # #   #  #    #   #     #  ##    ##    #    #####    #    #   "
    "#   #   #    #        #    #  #   # #   #  #    #   #    #   ##     #     #           #         "
    " ###   ###  ##### ####     #   ###   ###   #     ###   ##          #       #         #      #   "
    "                                                                                                "
    // @ A B C D E F G H I J K L M N O
    " ###   ###  ####   ###  ####  ##### #####  ###  #   #  ###    ### #   # #     #   # #   #  ###  "
    "#   # #   # #   # #   # #   # #     #     #   # #   #   #      #  #  #  #     ## ## #   # #   # "
    "# ### #   # #   # #     #   # #     #     #     #   #   #      #  # #   #     # # # ##  # #   # "
    "# # # ##### ####  #     #   # ####  ####  # ### #####   #      #  ##    #     # # # # # # #   # "
    "# ### #   # #   # #     #   # #     #     #   # #   #   #      #  # #   #     #   # #  ## #   # "
    "#     #   # #   # #   # #   # #     #     #   # #   #   #   #  #  #  #  #     #   # #   # #   # "
    " #### #   # ####   ###  ####  ##### #      #### #   #  ###   ##   #   # ##### #   # #   #  ###  "
    "                                                                                                "
    // P Q R S T U V W X Y Z [ \ ] ^ _
    "####   ###  ####   #### ##### #   # #   # #   # #   # #   # #####  ###  #      ###    #         "
    "#   # #   # #   # #       #   #   # #   # #   # #   # #   #     #  #    #        #   # #        "
    "#   # #   # #   # #       #   #   # #   # #   #  # #   # #     #   #     #       #  #   #       "
    "####  #   # ####   ###    #   #   # #   # # # #   #     #     #    #      #      #              "
    "#     # # # # #       #   #   #   # #   # # # #  # #    #    #     #       #     #              "
    "#     #  #  #  #      #   #   #   #  # #  ## ## #   #   #   #      #        #    #              "
    "#      ## # #   # ####    #    ###    #   #   # #   #   #   #####  ###      #  ###              "
    "                                                                                          ##### "
    // ` a b c d e f g h i j k l m n o
    " #          #               #         ##        #       #      #  #      ##                     "
    "  #         #               #        #  #       #                 #       #                     "
    "       ###  ####   ####  ####  ###   #     #### ####   ##     ##  #  #    #   ## #  ####   ###  "
    "          # #   # #     #   # #   # ###   #   # #   #   #      #  # #     #   # # # #   # #   # "
    "       #### #   # #     #   # #####  #    #   # #   #   #      #  ##      #   # # # #   # #   # "
    "      #   # #   # #     #   # #      #     #### #   #   #      #  # #     #   # # # #   # #   # "
    "       #### ####   ####  ####  ####  #        # #   #  ###  #  #  #  #   ###  # # # #   #  ###  "
    "                                           ###               ##                                 "
    // p q r s t u v w x y z { | } ~
    "                         #                                           ##   #   ##                "
    "                         #                                          #     #     #               "
    "####   #### # ##   #### ####  #   # #   # #   # #   # #   # #####   #     #     #    #          "
    "#   # #   # ##  # #      #    #   # #   # #   #  # #  #   #    #   #      #      #  # # #       "
    "#   # #   # #      ###   #    #   # #   # # # #   #   #   #   #     #     #     #      #        "
    "####   #### #         #  #  # #   #  # #  # # #  # #   ####  #      #     #     #               "
    "#         # #     ####    ##   ####   #    # #  #   #     # #####    ##   #   ##                "
    "#         #                                            ###                                      ";

}  // namespace

void Canvas::fill(Index x, Index y, Index width, Index height, Colour colour) {
  for (Index row = std::max<Index>(y, 0); row < std::min(y + height, height_); ++row) {
    for (Index column = std::max<Index>(x, 0); column < std::min(x + width, width_); ++column)
      pixels_[row * width_ + column] = colour;
  }
}

void Canvas::text(Index x, Index y, std::string_view letters, Colour colour) {
  for (const char letter : letters) {
    const Index place = (is_printable(letter) ? letter : '?') - ' ';
    for (Index row = 0; row < dots_down; ++row) {
      const Index start =
          ((place / letters_a_line * dots_down + row) * letters_a_line + place % letters_a_line) *
          dots_across;
      for (Index column = 0; column < dots_across; ++column) {
        if (font[start + column] == '#') fill(x + column * dot, y + row * dot, dot, dot, colour);
      }
    }
    x += letter_width;
  }
}

void Canvas::write_png(OutputFile& file) const {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(width_);
  image.height = static_cast<png_uint_32>(height_);
  image.format = PNG_FORMAT_RGB;
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> bytes(size);
  if (!png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels_.data(), 0, nullptr))
    throw Error(fmt::format("{}: cannot write (libpng: {})", file.path(), image.message));
  file.write(std::span(bytes).first(size));
}

}  // namespace clkit::io
