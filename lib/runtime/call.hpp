#pragma once

#include "clkit/runtime/kernel.hpp"

namespace clkit {

/// Launches a kernel with all its arguments, whose types must be the kernel's own.
template <class... Arguments>
void call(RawKernel& kernel, Queue& queue, const Launch& launch, const Arguments&... arguments) {
  (kernel.push(arguments), ...);
  kernel.launch(queue, launch);
}

/// For an argument that the plan has checked to fit.
inline cl_int narrow(Index value) { return static_cast<cl_int>(value); }

}  // namespace clkit
