#pragma once

#include "clkit/fft/engine.hpp"
#include "options.hpp"

namespace clkit::cli {

void add_add(Options program);
void add_beam(Options program);
void add_bench(Options program);
void add_cache(Options program);
void add_convert(Options program);
void add_convolve(Options program);
void add_devices(Options program);
void add_divergence(Options program);
void add_fft(Options program);
void add_filter(Options program);
void add_gradient(Options program);
void add_info(Options program);
void add_power_spectrum(Options program);
void add_scale(Options program);
void add_sigma_clip(Options program);
void add_stack(Options program);
void add_tune(Options program);

inline void declare_engine(Options& options, FftEngine& engine) {
  options
      .choice("--engine", "The FFT to use", engine,
              {{"fused", FftEngine::fused}, {"clfft", FftEngine::clfft}})
      .defaults_to("fused");
}

}  // namespace clkit::cli
