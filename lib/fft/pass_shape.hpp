#pragma once

#include <optional>
#include <vector>

#include "clkit/runtime/device.hpp"

namespace clkit {

/// What decides the shape of a pass's work-groups.
struct PassDemand {
  bool is_double = false;
  Index length = 1;               ///< Complex values a line.
  bool across = false;            ///< On some side, neighbouring lines are neighbours in memory.
  bool is_real = false;           ///< And those neighbours are real numbers.
  Index lines = Index{1} << 30;   ///< Side by side.
  Index values = Index{1} << 30;  ///< In all lines of a launch.
  bool in_twins = false;
  bool needs_whole_line = false;  ///< In local memory at once, as half spectra do.
  bool forward = true;
  bool inverse = false;  ///< With `forward`: there and back.
};

/// How a pass is laid out on a device; the names are those of cl/fft/buffer.cl.
struct PassShape {
  std::vector<int> radices;
  int lanes = 1;
  int slots = 1;
  int slot_threads = 1;
  int line_threads = 1;
  int parts = 1;
  int padding = 0;
  int slot_pitch = 1;
  double cost = 1;  ///< Estimated time for one complex value, in units of copying it.

  [[nodiscard]] int group_size() const { return slot_threads * line_threads; }
  [[nodiscard]] int lines() const { return slots * lanes; }
};

inline constexpr int max_stages = 6;

/// Nothing if the length has a prime factor above largest_prime_radix(), or a line does not fit in local
/// memory.
std::optional<PassShape> shape_pass(const Device& device, const PassDemand& demand);

/// The part of PassShape::cost that is a launch's own, shared among its values.
double launch_cost(const Device& device, Index values);

/// The same shape for work-groups of exactly `group_size`, which is smaller.
PassShape with_group_size(PassShape shape, int group_size);

/// The smaller of the two base lengths that cl/fft/butterfly.cl makes a radix of.
int radix_rows(int radix);

/// A larger butterfly would not fit in a GPU's registers, and would be slow to compile.
inline int largest_prime_radix(const Device& device, bool is_double) {
  return is_double && device.vector_bytes == 0 ? 23 : 47;
}

/// Whether no prime factor is above `largest`, which is 47 at most.
bool has_factors_up_to(int largest, Index length);

/// Lengths worth padding to, in rising order, from `lowest` up to and including the first past `highest`.
std::vector<Index> fast_lengths(Index lowest, Index highest);

}  // namespace clkit
