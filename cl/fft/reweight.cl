#pragma once

// A convolved value, given the taps that fell on gaps and the `scale` that makes them a share of the kernel.
// For any scalar or vector type.
#define REWEIGHTED(value, lost, scale, min_weight) \
  (1 - (lost) * (scale) < (min_weight) ? (value) * (real)NAN : (value) / (1 - (lost) * (scale)))
