#pragma once

#include "clkit/runtime/kernel.hpp"
#include "runtime/team.hpp"

namespace clkit::cosmo {

/// A kernel in a precision that is chosen at run time. Arguments of type double arrive as `real`.
class RealKernel {
 public:
  RealKernel() = default;
  /// With a `team_size` each group is one team of runtime/team.cl, as large as that or the device allows.
  RealKernel(const Queue& queue, bool is_double, int lanes, KernelSpec spec, int team_size = 0)
      : is_double_(is_double) {
    spec.defines = spec.defines + lane_defines(queue.device(), is_double, lanes);
    const auto for_team = [&](int size) {
      return KernelSpec{spec.source, spec.entry, spec.defines + Teams{size}.defines(queue.device())};
    };
    kernel_ =
        team_size > 0 ? RawKernel{queue.context(), team_size, for_team} : RawKernel{queue.context(), spec};
  }

  [[nodiscard]] int group_size() const { return kernel_.group_size(); }

  template <class... Arguments>
  void operator()(Queue& queue, const Launch& launch, const Arguments&... arguments) {
    (push(arguments), ...);
    kernel_.launch(queue, launch);
  }

 private:
  void push(double value) { is_double_ ? kernel_.push(value) : kernel_.push(static_cast<float>(value)); }
  template <class T>
  void push(const T& value) {
    kernel_.push(value);
  }

  bool is_double_ = false;
  RawKernel kernel_;
};

}  // namespace clkit::cosmo
