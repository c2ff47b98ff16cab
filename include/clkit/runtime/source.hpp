#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clkit/runtime/device.hpp"

namespace clkit {

/// A macro set before a kernel's source. Types and tile sizes are defines; shapes are arguments.
struct Define {
  Define(std::string macro, Index number);
  /// `code` is OpenCL C and never user data, which belongs in arguments.
  Define(std::string macro, std::string code);

  std::string name;
  std::string value;
};
using Defines = std::vector<Define>;

/// OpenCL C text, which may `#include` clkit's files by their path under cl/.
struct Source {
  std::string name;  ///< As build errors and the cache show it.
  std::string text;
};

/// A file built into the library, such as "ops/gradient.cl".
Source embedded(std::string_view path);

/// What the compiler is given: the defines, runtime/prelude.cl and the source, with includes expanded
/// and `#line` marks that keep errors pointing at the real file.
std::string assemble(const Source& source, const Defines& defines);

/// The defines behind runtime/lanes.cl: `real` is float or double, `lane` a vector of `lanes` of them.
/// Throws for double on a device without fp64.
Defines lane_defines(const Device& device, bool is_double, int lanes);

template <class T>
Defines lane_defines(const Device& device, int lanes) {
  return lane_defines(device, sizeof(T) == sizeof(double), lanes);
}

inline Defines operator+(Defines left, const Defines& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

}  // namespace clkit
