#pragma once

#include <memory>

#include "clkit/runtime/queue.hpp"

// In place, on arrays of any shape, rounded exactly as NumPy rounds. T is float or double.
namespace clkit {

template <class T>
class Scale {
 public:
  explicit Scale(Queue& queue);
  Scale(Scale&&) noexcept;
  Scale& operator=(Scale&&) noexcept;
  ~Scale();

  void operator()(Queue& queue, const View<T>& array, T factor);

  /// One factor a plane: `factors` has the shape of `array` without its last two axes, or is flat and
  /// lists the planes in row-major order.
  void operator()(Queue& queue, const View<T>& array, const View<const T>& factors);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

template <class T>
class Add {
 public:
  explicit Add(Queue& queue);
  Add(Add&&) noexcept;
  Add& operator=(Add&&) noexcept;
  ~Add();

  /// sum += weight * term. Both have one shape, and are either the same view or do not overlap.
  void operator()(Queue& queue, const View<T>& sum, const View<const T>& term, T weight = 1);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
