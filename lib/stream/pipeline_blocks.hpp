#pragma once

#include "clkit/stream/pipeline.hpp"

namespace clkit::stream {

/// How a pipeline's arrays are cut. Level n is the first input of operation n; the last level is the result.
/// A block's core is the part that it stands for, and its window the part that it holds.
class Blocks {
 public:
  /// One block of everything.
  Blocks(const Shape& input, std::span<const Operation> operations);

  [[nodiscard]] Index count() const;
  [[nodiscard]] Box core(std::size_t level, Index block) const;
  [[nodiscard]] Box window(std::size_t level, Index block) const;
  /// Elements in the largest window.
  [[nodiscard]] Index size() const;
  /// Elements of the input's window that are consecutive in the array.
  [[nodiscard]] Index run_length() const;

  /// Halves the outermost axis that leaves halos a small share and runs this long; false if there is none.
  bool halve(Index least_run);
  /// Halves any axis, as long as cores outweigh their halos.
  bool halve_at_any_cost();

 private:
  /// An axis that runs through all levels, and so can be cut.
  struct Cut {
    std::vector<int> axes;  // at each level
    Index extent;
    Index core;
    Index halo = 0;
    bool prefers_whole = false;

    [[nodiscard]] Index count() const { return ceil_div(extent, core); }
    [[nodiscard]] Index window() const { return std::min(extent, core + 2 * halo); }
    [[nodiscard]] Index half() const { return ceil_div(core, 2); }
  };

  [[nodiscard]] Box part(std::size_t level, Index block, bool with_halo) const;

  std::vector<Shape> shapes_;
  std::vector<Cut> cuts_;
};

}  // namespace clkit::stream
