#pragma once

#include "clkit/runtime/kernel.hpp"

namespace clkit {

/// If CLKIT_DUMP_KERNELS names a folder, writes the compiler's input there as ENTRY-DIGEST.cl.
void dump_if_asked(const KernelSpec& spec);

}  // namespace clkit
