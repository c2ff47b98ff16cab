#include "clkit/signal/footprint.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/fail.hpp"

namespace clkit {

Footprint::Footprint(Shape shape) : shape_(std::move(shape)) {
  if (shape_.empty() || rank() > 3) fail("a footprint has 1 to 3 axes, not shape {}", to_string(shape_));
  if (std::ranges::min(shape_) < 1) fail("the footprint is empty: its shape is {}", to_string(shape_));
  if (std::ranges::max(shape_) > longest_row ||
      element_count({shape_.begin(), shape_.end() - 1}) > most_rows) {
    fail("a footprint has at most {} rows of {} samples, not shape {}", most_rows, longest_row,
         to_string(shape_));
  }
}

Footprint::Footprint(std::span<const std::uint8_t> members, const Shape& shape) : Footprint(box(shape)) {
  if (std::ssize(members) != element_count(shape))
    fail("a footprint of shape {} cannot have {} values", to_string(shape), members.size());
  const std::uint8_t* value = members.data();
  for (const Run& row : std::exchange(runs_, {})) {
    for (Index x = 0; x < row.length; ++x, ++value) {
      if (*value == 0) continue;
      if (x == 0 || value[-1] == 0) runs_.push_back({row.z, row.y, x, 0});
      ++runs_.back().length;
    }
  }
  if (runs_.empty()) fail("the footprint is empty: all its values are 0");
}

Footprint Footprint::box(const Shape& shape) {
  Footprint footprint{shape};
  const Index rows = element_count(shape) / shape.back();
  const Index height = shape.size() > 1 ? shape.end()[-2] : 1;
  footprint.runs_.reserve(rows);
  for (Index row = 0; row < rows; ++row)
    footprint.runs_.push_back({row / height, row % height, 0, shape.back()});
  return footprint;
}

Footprint Footprint::of_rows(Index radius, Index (*half_width)(Index, Index)) {
  if (radius < 0 || radius >= most_rows / 2)
    fail("a footprint's radius must be from 0 to {}, not {}", most_rows / 2 - 1, radius);
  Footprint footprint = box({2 * radius + 1, 2 * radius + 1});
  for (Run& run : footprint.runs_) {
    const Index half = half_width(radius, std::abs(run.y - radius));
    run = {0, run.y, radius - half, 2 * half + 1};
  }
  return footprint;
}

Footprint Footprint::diamond(Index radius) {
  return of_rows(radius, [](Index r, Index dy) { return r - dy; });
}

Footprint Footprint::disc(Index radius) {
  return of_rows(radius, [](Index r, Index dy) {
    return static_cast<Index>(std::sqrt(static_cast<double>(r * r - dy * dy)));
  });
}

}  // namespace clkit
