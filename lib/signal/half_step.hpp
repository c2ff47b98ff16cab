#pragma once

#include "clkit/signal/propagation.hpp"

namespace clkit {

/// The factors, in FFT order, by which a transform of `length` applies the linear half step to a pulse. If
/// the pulse has fewer samples, `length` is at least twice as many less one, and it is padded with zeros.
std::vector<std::complex<double>> half_step_factors(Queue& queue, const PropagationOptions& options,
                                                    Index samples, Index length);

/// Two or three lengths of passes, the one in time first. Their product suits half_step_factors().
Shape split_step_digits(const Device& device, bool is_double, Index pulses, Index samples);

}  // namespace clkit
