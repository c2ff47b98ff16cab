#pragma once

#include <string_view>
#include <vector>

#include "clkit/radio/samples.hpp"
#include "clkit/runtime/kernel.hpp"
#include "runtime/clear.hpp"

// What the operations on lists of samples share.
namespace clkit::radio {

/// An entry's payload holds a sample's number and two more bits, and there are up to four entries a sample.
inline constexpr Index most_samples = Index{1} << 29;

void require_sky(std::string_view operation, const SkyGrid& sky);
void require_polarisations(std::string_view operation, int polarisations);
/// Returns the number of samples.
Index require_baselines(std::string_view operation, const Baselines& uvw);
/// Of a view that is [sample, polarisation]. It passes if it is left out and `is_optional`.
void require_per_sample(std::string_view operation, std::string_view name, const RawView& view, Index samples,
                        int polarisations, bool is_optional = false);

/// 1 - n, without cancellation; 1 beyond the horizon.
double depth_at(double l, double m);

using clkit::clear;

/// The host's side of FOR_EACH_OWN in radio/share.cl.
struct Sharing {
  explicit Sharing(const Device& device);

  [[nodiscard]] Defines defines() const { return {{"STRETCH", stretch}}; }
  /// The work-items for a list: whole groups, and no more than `most_items`.
  [[nodiscard]] Launch over(Index length, int group_size) const;

  Index stretch;
  Index most_items;
};

/// One work-item for each of `count` large jobs, of which a CPU's threads take one at a time.
Launch each_of(const Device& device, Index count, Index rows = 1);

/// Waits for the sums of `rows` rows of `length` values each, from the start of `array`.
template <class T>
std::vector<double> sum_rows(Queue& queue, const View<T>& array, Index rows, Index length) {
  const std::vector<T> values = queue.download(array.sliced(0, 0, rows * length));
  std::vector<double> sums(rows);
  for (Index row = 0; row < rows; ++row) {
    for (Index i = 0; i < length; ++i) sums[row] += values[row * length + i];
  }
  return sums;
}

/// The `faults` of radio/samples.cl.
class Faults {
 public:
  explicit Faults(Queue& queue);

  [[nodiscard]] cl_mem native() const { return flags_.native(); }
  /// Waits, and throws if a kernel has set one since the last call.
  void check(Queue& queue, std::string_view operation, std::string_view out_of_range);

 private:
  Array<cl_int> flags_;
};

}  // namespace clkit::radio
