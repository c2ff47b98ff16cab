#pragma once

namespace clkit {

enum class FftEngine {
  fused,  ///< clkit's own kernels.
  clfft,  ///< The clFFT library: slower, and limited to lengths with prime factors up to 13.
};

}  // namespace clkit
