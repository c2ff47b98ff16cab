#pragma once

#include <memory>

#include "clkit/fft/engine.hpp"
#include "fft/pass.hpp"

namespace clkit {

struct TransformSpec {
  bool is_double = false;
  Shape shape;            ///< With full lengths.
  std::vector<int> axes;  ///< Distinct and not negative. A real transform halves the last.
  bool is_real = false;
  bool inverse = false;
  double scale = 1;
  Hooks hooks = {};  ///< For the first and last pass of the fused engine.

  [[nodiscard]] Shape spectrum_shape() const {
    Shape result = shape;
    if (is_real) result[axes.back()] = shape[axes.back()] / 2 + 1;
    return result;
  }
};

/// What both engines offer.
class Transform {
 public:
  virtual ~Transform() = default;
  /// An engine may skip the work when the gate is shut.
  virtual void operator()(Queue& queue, const RawView& input, const RawView& output, const Gate& gate) = 0;
};

std::unique_ptr<Transform> make_fused_transform(Queue& queue, const TransformSpec& spec);
std::unique_ptr<Transform> make_clfft_transform(Queue& queue, const TransformSpec& spec);

inline std::unique_ptr<Transform> make_transform(Queue& queue, const TransformSpec& spec, FftEngine engine) {
  return engine == FftEngine::clfft ? make_clfft_transform(queue, spec) : make_fused_transform(queue, spec);
}

}  // namespace clkit
