#pragma once

#include <array>
#include <string_view>

#include "clkit/ops/periodic_box.hpp"
#include "clkit/runtime/kernel.hpp"

namespace clkit {

/// Squared wavenumbers this close, relatively, are equal but for rounding.
inline constexpr double tie_tolerance = 8e-15;

/// The wavenumbers of a box's half spectrum: the host's side of cl/ops/box/modes.cl.
class ModeGrid {
 public:
  ModeGrid(Queue& queue, const PeriodicBox& box);

  /// Kernels measure wavenumbers in this power of two, from the middle of their range.
  [[nodiscard]] double unit() const { return unit_; }
  /// The lowest squared wavenumber that counts as reaching `k`, for kernels. The mean reaches none.
  [[nodiscard]] cl_ulong lowest_square_from(double k) const;
  /// The highest that counts as not exceeding `k`.
  [[nodiscard]] cl_ulong highest_square_to(double k) const;

  /// The rows that kernels visit in a block of this shape: one for each set of mirror images.
  [[nodiscard]] Index distinct_rows(const Shape& block) const;

  /// Fills MODE_PARAMETERS for the block of the half spectrum that starts at `corner` (empty: at 0).
  void push(RawKernel& kernel, std::string_view what, const RawView& block, Shape corner) const;

 private:
  [[nodiscard]] cl_ulong square_bits(double k, double factor) const;

  Shape shape_;
  double unit_;
  double lowest_;
  double highest_ = 0;
  std::array<cl_long, 3> first_square_{};
  Array<cl_ulong> squares_;
};

}  // namespace clkit
