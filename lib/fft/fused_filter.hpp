#pragma once

#include "fft/tiling.hpp"

namespace clkit {

/// Two passes an axis, less one: the last axis is transformed, multiplied and transformed back at once.
std::unique_ptr<Filter> make_fused_filter(Queue& queue, const FilterSpec& spec, Tiling tiling);

}  // namespace clkit
