#pragma once

#include "clkit/fft/engine.hpp"
#include "options.hpp"

namespace clkit::cli {

/// Each command's file defines one. The help lists commands by their place: 1xx and 2xx images, 3xx signals,
/// 4xx radio, 5xx cosmology, 9xx files and devices.
struct CommandEntry {
  CommandEntry(int place, void (*declare)(Options program));
};

inline void declare_engine(Options& options, FftEngine& engine) {
  options
      .choice("--engine", "The FFT to use", engine,
              {{"fused", FftEngine::fused}, {"clfft", FftEngine::clfft}})
      .defaults_to("fused");
}

}  // namespace clkit::cli
