#pragma once

#include <array>
#include <cstdint>

#include "clkit/cosmo/background.hpp"
#include "clkit/cosmo/zeldovich.hpp"
#include "cosmo/real_kernel.hpp"

// The steps that make and move density fields, for a whole cube or blocks of it.
namespace clkit::cosmo {

/// Unit normal deviates that depend on the seed and the cell alone.
class Noise {
 public:
  Noise(const Queue& queue, bool is_double, std::uint64_t seed);
  /// `rows` is contiguous, and starts at the cell `corner`.
  void operator()(Queue& queue, const RawView& rows, const Shape& corner);

 private:
  int lanes_;
  cl_ulong seed_;
  RealKernel draw_;
};

/// A factor for the modes of a cube, given their wavenumber in units of the lowest.
using ShellGain = std::function<double(double)>;

/// Turns unit noise into a field with this spectrum, to which it refers.
ShellGain colouring(const LinearSpectrum& spectrum, double length, Index side);
/// `factor` times the window that precedes subsampling.
ShellGain smoothing(double factor, Index side, Index coarse_side);
/// The same for the potential whose gradient, per bin, is the displacement.
ShellGain potential(double factor, double length, Index side, Index coarse_side);

/// Takes a half spectrum towards a field on the same grid or a coarser one.
class ModeFactors {
 public:
  static constexpr int no_derivative = -1;

  ModeFactors(Queue& queue, bool is_double, Index side, const ShellGain& gain);

  /// Multiplies by the gain, and by i times the bin along axis `derivative`. `modes` spans axis 0. If
  /// `output` has fewer planes, modes that coincide on them are added up, so the other planes are never made.
  void multiply(Queue& queue, const RawView& modes, const RawView& output, const Shape& corner,
                int derivative);
  /// After the inverse transform: keeps as many rows and columns of each plane as `coarse` has.
  void pick(Queue& queue, const RawView& planes, const RawView& coarse);

 private:
  RealKernel multiply_;
  RealKernel copy_;
  RawView gains_;
};

/// The masses in consecutive planes of the coarse grid.
class MassSlab {
 public:
  MassSlab(Queue& queue, bool is_double, double length, Index side, Index most_planes,
           const Zeldovich& motion);

  static Index bytes_a_plane(Index side, bool is_double) { return side * side * (is_double ? 16 : 12); }
  /// How many planes away particles can land, if no displacement along axis 0 is larger than this.
  [[nodiscard]] Index reach(double displacement) const;

  /// The planes that the next calls are about.
  void select(Index first_plane, Index planes);
  /// Adds the particles of the coarse planes from `first_source` on. `initial` holds their fine cells, and
  /// `displacement` their components on the grid that the deposit takes.
  void add(Queue& queue, const RawView& initial, const std::array<RawView, 3>& displacement,
           Index first_source);
  /// The density contrast, valid until the next call. It empties the slab.
  RawView take(Queue& queue);

 private:
  Index side_;
  double to_cells_;
  double initial_growth_;
  Index mean_sum_;
  Index first_plane_ = 0;
  Index planes_ = 0;
  RealKernel deposit_;
  RealKernel take_;
  RawView sums_;
  RawView contrast_;
};

}  // namespace clkit::cosmo
