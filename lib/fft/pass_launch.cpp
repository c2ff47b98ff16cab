#include "fft/pass_launch.hpp"

#include "fft/pass.hpp"

namespace clkit {

Hooks Hooks::of_pass(bool is_first, bool is_last) const {
  const Hooks own{is_first ? source : "", "", is_last ? dest : "", is_last ? reals : "", "", defines};
  return own.empty() ? Hooks{} : own;
}

void enqueue(Queue& queue, const PassLaunches& launches, const Gate& gate) {
  for (const PassLaunch& launch : launches) launch.pass->enqueue(queue, launch, gate);
}

void Schedule::operator()(Queue& queue, const RawView& input, const RawView& output, const Gate& gate,
                          Index variant, const std::function<PassLaunches()>& plan) {
  const bool still_fits = !launches_.empty() && variant == variant_ && gate.run == run_ &&
                          (input.buffer == output.buffer) == (input_ == output_) &&
                          input.layout == input_layout_ && output.layout == output_layout_;
  if (still_fits) {
    for (PassLaunch& launch : launches_) {
      for (cl_mem* buffer : {&launch.source, &launch.dest}) {
        if (*buffer == input_) {
          *buffer = input.buffer.get();
        } else if (*buffer == output_) {
          *buffer = output.buffer.get();
        }
      }
    }
  } else {
    launches_ = plan();
    input_layout_ = input.layout;
    output_layout_ = output.layout;
    run_ = gate.run;
    variant_ = variant;
  }
  input_ = input.buffer.get();
  output_ = output.buffer.get();
  enqueue(queue, launches_, gate);
}

}  // namespace clkit
