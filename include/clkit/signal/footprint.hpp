#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "clkit/shape.hpp"

namespace clkit {

/// Which samples of a window of one to three axes belong to a filter. It is never empty.
class Footprint {
 public:
  static constexpr Index longest_row = Index{1} << 28;
  static constexpr Index most_rows = Index{1} << 21;

  /// Members that lie side by side along the last axis.
  struct Run {
    Index z;
    Index y;
    Index x;
    Index length;

    bool operator==(const Run&) const = default;
  };

  /// `members` is row-major, and not 0 for a member.
  Footprint(std::span<const std::uint8_t> members, const Shape& shape);
  /// Every sample of the window.
  static Footprint box(const Shape& shape);
  /// |dy| + |dx| <= radius
  static Footprint diamond(Index radius);
  /// dy² + dx² <= radius²
  static Footprint disc(Index radius);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] int rank() const { return static_cast<int>(shape_.size()); }
  /// In row-major order. Axes that the footprint lacks have index 0.
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }

 private:
  explicit Footprint(Shape shape);
  static Footprint of_rows(Index radius, Index (*half_width)(Index radius, Index dy));

  Shape shape_;
  std::vector<Run> runs_;
};

}  // namespace clkit
