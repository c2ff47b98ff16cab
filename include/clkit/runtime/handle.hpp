#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include <memory>
#include <type_traits>

namespace clkit {

/// Shared ownership of one reference to an OpenCL object, such as Handle<cl_mem>.
template <class Native>
using Handle = std::shared_ptr<std::remove_pointer_t<Native>>;

}  // namespace clkit
