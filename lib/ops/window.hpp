#pragma once

#include <algorithm>

#include "clkit/ops/box_filter.hpp"

namespace clkit {

inline std::string window_file(Window window) {
  const char* name = window == Window::sharp_k    ? "sharp_k"
                     : window == Window::gaussian ? "gaussian"
                                                  : "tophat";
  return std::string{"ops/box/"} + name + "_window.cl";
}

/// The radius times the window's constant: what cl/ops/box/window.cl multiplies wavenumbers by.
inline double window_radius(Window window, double radius) {
  require_radius(radius);
  return radius * (window == Window::sharp_k ? 0.413566994 : window == Window::gaussian ? 0.643 : 1);
}

/// Beyond this factor every window is negligible, and an infinite one would make NaN of the mean.
template <class T>
T bounded_factor(double factor) {
  return static_cast<T>(std::min(factor, 1e30));
}

}  // namespace clkit
