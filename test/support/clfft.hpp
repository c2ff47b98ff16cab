#pragma once

#include "clkit/error.hpp"
#include "clkit/fft/engine.hpp"
#include "support/catch.hpp"

namespace clkit::test {

/// Runs `checks`, unless this driver cannot build clFFT or miscompiles it, and clkit says so.
template <class Checks>
void with_clfft(const Checks& checks) {
  try {
    checks();
  } catch (const Error& refusal) {
    CHECK_THAT(refusal.what(),
               mentions("clFFT gives wrong results") || mentions("clFFT cannot run: CL_INVALID_PROGRAM"));
    WARN("skipped: " << refusal.what());
  }
  release_clfft();
}

}  // namespace clkit::test
