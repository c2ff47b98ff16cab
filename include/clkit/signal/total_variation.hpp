#pragma once

#include <memory>

#include "clkit/runtime/queue.hpp"

namespace clkit {

struct TotalVariationOptions {
  static constexpr int most_iterations = 10'000'000;

  double weight = 0.1;  ///< In the units of the data. More is smoother, and 0 changes nothing.
  /// A plane stops once a step changes its energy by less than this share of the input's. 0: never.
  double tolerance = 2e-4;
  int iterations = 200;  ///< The most iterates, of which the input is the first.
  int rank = 2;          ///< How many of the last axes make a plane: 1 to 3, or all if there are fewer.

  /// Throws if a value is out of range.
  void validate() const;
};

/// Chambolle's iteration towards the u that minimises sum((u - f)²) / 2 + weight * sum(|gradient of u|), as
/// skimage.restoration.denoise_tv_chambolle does it. Each plane stops by itself. T is float or double.
template <class T>
class TotalVariation {
 public:
  TotalVariation(Queue& queue, const Shape& shape, const TotalVariationOptions& options = {});
  TotalVariation(TotalVariation&&) noexcept;
  TotalVariation& operator=(TotalVariation&&) noexcept;
  ~TotalVariation();

  /// `output` may be `input`. It waits for the device only once in every 256 iterations. Call iterations()
  /// before trusting the result, unless the input is known to be finite.
  void operator()(Queue& queue, const View<const T>& input, const View<T>& output);

  /// For each plane, the number of the iterate that the last call gave, from 1. Waits, and throws if that
  /// call's input was not finite, or too large to be divided by the weight.
  std::vector<int> iterations(Queue& queue) const;

  /// For a single plane that is known only in overlapping parts: adds the energies within a box of `part` to
  /// those of earlier calls. The part must reach `iterations` samples beyond the box, or to the plane's edge.
  void survey(Queue& queue, const View<const T>& part, const Shape& corner, const Shape& extent);
  /// The number of the iterate at which the surveyed plane stops.
  int surveyed_iterations(Queue& queue);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
