#pragma once

namespace clkit {

enum class FftEngine {
  fused,  ///< clkit's own kernels.
  clfft,  ///< The clFFT library: slower, and limited to lengths with prime factors up to 13.
};

/// Frees clFFT's process-wide state, without which clFFT prints a warning at exit. It also frees the
/// application's own clFFT plans, so clkit never calls it. Does nothing if that engine was not used.
void release_clfft();

}  // namespace clkit
