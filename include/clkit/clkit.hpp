// All that the target clkit::clkit offers for arrays on a device.
#pragma once

#include "clkit/error.hpp"
#include "clkit/fft/fft.hpp"
#include "clkit/ops/arithmetic.hpp"
#include "clkit/ops/blas.hpp"
#include "clkit/ops/box_filter.hpp"
#include "clkit/ops/convolution.hpp"
#include "clkit/ops/gaussian_smoothing.hpp"
#include "clkit/ops/gradient.hpp"
#include "clkit/ops/power_spectrum.hpp"
#include "clkit/ops/sigma_clip.hpp"
#include "clkit/runtime/kernel.hpp"
#include "clkit/signal/max_filter.hpp"
#include "clkit/signal/propagation.hpp"
#include "clkit/signal/spectrogram.hpp"
#include "clkit/signal/total_variation.hpp"
