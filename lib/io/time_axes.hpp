#pragma once

#include <optional>

#include "canvas.hpp"
#include "clkit/io/header.hpp"

namespace clkit::io {

/// The labels around a picture whose columns are moments and whose rows are frequencies.
class TimeAxes {
 public:
  /// The room that they need below and above the picture.
  static constexpr Index foot = 2 * Canvas::letter_height + 16;
  static constexpr Index head = Canvas::letter_height + 12;

  /// Nothing unless the header gives the last two axes those meanings.
  static std::optional<TimeAxes> of(const Header& header);

  /// For a picture of this size, which has room for this many columns and rows.
  void fit(Index width, Index height, Index columns, Index rows);
  /// The room to its left.
  [[nodiscard]] Index gutter() const;
  /// Given its top left corner.
  void draw(Canvas& canvas, Index left, Index top, Colour colour) const;

 private:
  struct Scale {
    std::string title;
    double first;
    double step;
    Index length = 0;
    std::vector<std::pair<Index, std::string>> ticks = {};

    void fit(Index new_length, Index count, Index least_spacing);
  };

  TimeAxes(Scale time, Scale frequency) : time_(std::move(time)), frequency_(std::move(frequency)) {}

  Scale time_;
  Scale frequency_;
};

}  // namespace clkit::io
