#pragma once

#include <complex>
#include <functional>
#include <memory>
#include <vector>

#include "clkit/error.hpp"
#include "clkit/runtime/queue.hpp"

namespace clkit {

/// For du/dz = -(alpha / 2) u - i sum(beta_m / m! (-i d/dt)^m) u - i gamma |u|^2 u, with t periodic. This is
/// SSPROP's convention: u is the conjugate of Agrawal's envelope. Values for each bin are in FFT order.
struct PropagationOptions {
  double dt = 1;                          ///< Between samples.
  double dz = 1;                          ///< A step; negative to go back.
  std::vector<double> beta = {};          ///< beta_0, beta_1, ...; beta_2 < 0 is anomalous.
  std::vector<double> sampled_beta = {};  ///< beta(omega) for each bin, in place of `beta`.
  std::vector<double> alpha = {};  ///< The loss of power a length: none, one value, or one for each bin.
  double gamma = 0;
  /// A step ends when an iteration changes the field by less: a squared norm, relative to that of the input.
  double tolerance = 1e-5;
  int max_iterations = 4;  ///< In one step.

  /// Throws unless the options suit pulses of this many samples.
  void validate(Index samples) const;
};

/// One pulse could not be propagated. The message names the step, counted from 1, and the cause.
class PropagationError : public Error {
 public:
  PropagationError(const std::string& message, Index number) : Error(message), pulse(number) {}

  Index pulse;  ///< In row-major order.
};

/// The symmetric split-step solver for the nonlinear Schrödinger equation, of second order in dz. Each pulse
/// of a batch converges on its own, as if it were alone. T is float or double.
template <class T>
class Propagation {
 public:
  /// Time runs along the last axis of `shape`.
  Propagation(Queue& queue, const Shape& shape, const PropagationOptions& options);
  Propagation(Propagation&&) noexcept;
  Propagation& operator=(Propagation&&) noexcept;
  ~Propagation();

  /// Takes `field` from z = 0 through `steps` steps, in place. `history`, of shape (..., steps, samples),
  /// gets |u|^2 after each. Unlike other plans this waits, once in some hundred steps and at the end, to
  /// throw PropagationError. A pulse that fails keeps its values.
  void operator()(Queue& queue, const View<std::complex<T>>& field, Index steps, const View<T>& history = {});
  /// Goes on with the last call's result, exactly as if that call had had more steps.
  void resume(Queue& queue, const View<std::complex<T>>& field, Index steps, const View<T>& history = {});

  /// Is told the steps since z = 0 that all pulses have done, at each wait.
  void on_progress(const std::function<void(Index)>& tell);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace clkit
