#pragma once

#include <optional>

#include "fft/axis_transform.hpp"
#include "radio/gridding_scheme.hpp"

namespace clkit::radio {

/// Cells x ... x_end - 1 of rows y ... y_end - 1.
struct CellBox {
  Index x = 0;
  Index y = 0;
  Index x_end = 0;
  Index y_end = 0;
};

/// The way between the grid of one w plane and the image, which is kept in strips: see radio/strips.cl. Only
/// the rows of a box of cells are transformed, and only the image's columns.
template <class T>
class PlaneTransform {
 public:
  PlaneTransform(Queue& queue, const SkyGrid& sky, const GriddingScheme& scheme, bool divides_by_n);

  /// Complex, with the origin in the middle. Its rows are padded.
  [[nodiscard]] const RawView& grid() const { return grid_; }
  /// One polarisation's strips, all 0.
  [[nodiscard]] Array<T> make_strips(Queue& queue) const;

  /// Adds a plane, which is 0 outside `box` whatever the grid holds there.
  void add_to_image(Queue& queue, Index plane, const CellBox& box, const View<T>& strips);
  /// Sets the cells inside `box`.
  void from_image(Queue& queue, Index plane, const CellBox& box, const View<T>& strips);

  /// These two divide by the taper. The first clears the strips.
  void take_image(Queue& queue, const View<T>& strips, double scale, const View<T>& image);
  void put_image(Queue& queue, const View<const T>& image, const View<T>& strips);

 private:
  using HalfStep = std::conditional_t<sizeof(T) == 4, cl_uint, cl_ulong>;

  struct Direction {
    AxisTransform rows;
    AxisTransform columns;
  };

  Direction make_direction(Queue& queue, bool inverse) const;
  void transform(Queue& queue, bool inverse, Index plane, const CellBox& box, const View<T>& strips);
  [[nodiscard]] HalfStep half_step(double depth) const;
  void upload_half_steps(Queue& queue);
  void divide_by_taper(Queue& queue, const RawView& image, const View<T>& strips, double scale,
                       bool takes_out);

  SkyGrid sky_;
  GriddingScheme scheme_;
  bool divides_by_n_;
  Index strip_;    // Its columns: a CPU's widest vector, or a GPU's cache line.
  Index columns_;  // Of the image, in whole strips.
  RawView grid_;
  RawView scratch_;
  Array<HalfStep> half_steps_;
  double deepest_ = 0;  // The largest 1 - n inside the horizon.
  Array<T> row_factors_;
  Array<T> column_factors_;
  RawKernel divide_by_taper_;
  Direction to_image_;
  std::optional<Direction> to_grid_;  // Compiled when it is first needed, since many jobs never predict.
};

}  // namespace clkit::radio
