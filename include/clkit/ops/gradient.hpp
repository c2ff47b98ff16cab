#pragma once

#include <memory>
#include <vector>

#include "clkit/runtime/queue.hpp"

namespace clkit {

/// Forward differences, 0 in the last slice of each axis. T is float or double.
template <class T>
class Gradient {
 public:
  /// `axes` are one to three distinct axes of the input; the rest are planes. Component i of the output
  /// runs along axes[i]. Default: the last two, or the only one.
  Gradient(Queue& queue, const Shape& input_shape, const std::vector<int>& axes = {});
  Gradient(Gradient&&) noexcept;
  Gradient& operator=(Gradient&&) noexcept;
  ~Gradient();

  /// The number of components, then the input's shape.
  [[nodiscard]] const Shape& output_shape() const;

  /// `input` and `output` must not overlap.
  void operator()(Queue& queue, const View<const T>& input, const View<T>& output);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

/// Backward differences summed over the components: exactly minus the adjoint of Gradient.
template <class T>
class Divergence {
 public:
  /// The input's first axis holds one to three components, and component i runs along axes[i] of the
  /// output. Default: the last axes, as many as there are components.
  Divergence(Queue& queue, const Shape& input_shape, const std::vector<int>& axes = {});
  Divergence(Divergence&&) noexcept;
  Divergence& operator=(Divergence&&) noexcept;
  ~Divergence();

  /// The input's shape without its first axis.
  [[nodiscard]] const Shape& output_shape() const;

  /// `input` and `output` must not overlap.
  void operator()(Queue& queue, const View<const T>& input, const View<T>& output);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
