#pragma once

#include <array>
#include <vector>

#include "clkit/runtime/kernel.hpp"

namespace clkit {

class Pass;

enum class Run { data, weights, record };

/// Kernel files of an operation's own, each with one function of cl/fft/hooks.cl. Empty: none.
struct Hooks {
  std::string source = {};  ///< Defines source_hook().
  std::string middle = {};  ///< Defines middle_hook(), as cl/fft/multiply_stored.cl does.
  std::string dest = {};    ///< Defines dest_hook().
  std::string reals = {};   ///< Defines real_hook().
  std::string group = {};   ///< Defines group_hook(), for a single pass that has another hook.
  Defines defines = {};

  [[nodiscard]] bool empty() const {
    return source.empty() && middle.empty() && dest.empty() && reals.empty();
  }

  /// Those of one pass among several.
  [[nodiscard]] Hooks of_pass(bool is_first, bool is_last) const;
};

/// What such hooks are told. It can change from call to call without planning anew.
struct HookArguments {
  std::array<cl_mem, 4> buffers = {};
  std::array<cl_long, 4> integers = {};
  std::array<double, 8> reals = {};
};

/// Which run this is. A weights run does nothing unless `flag` holds `call_number`, which the data run
/// writes there when it meets a value that is not finite.
struct Gate {
  Run run = Run::data;
  cl_mem flag = nullptr;
  cl_uint call_number = 0;
  HookArguments hooks = {};
};

inline constexpr int line_axes = 4;
using PerLineAxis = std::array<cl_long, line_axes>;

/// fft_side of cl/fft/job.cl.
struct KernelSide {
  cl_long offset;
  PerLineAxis stride;
  cl_long position;
  PerLineAxis hop;
  cl_long sample_stride;
  cl_long extent;
  cl_long period;
  cl_int keep_first;
  cl_int keep_end;
};

/// The integers of fft_job.
struct KernelGeometry {
  PerLineAxis count;
  KernelSide source;
  KernelSide dest;
  cl_long row_offset;
  PerLineAxis row_stride;
  std::array<cl_int, 3> lengths;
  cl_int backwards;
  cl_int run;
  cl_uint call_number;
};

/// One launch of a pass, worked out but not enqueued.
struct PassLaunch {
  Pass* pass;
  KernelGeometry geometry;
  std::array<double, 9> reals;  ///< The rest of fft_job.
  cl_mem source;
  cl_mem dest;
  cl_mem source_factors;
  cl_mem dest_factors;
  Launch range;
};

using PassLaunches = std::vector<PassLaunch>;

void enqueue(Queue& queue, const PassLaunches& launches, const Gate& gate);

/// The launches of the last call, kept for the next with the same layouts. Working them out takes about
/// as long as transforming a small image.
class Schedule {
 public:
  /// `plan` may depend on the layouts, on `variant` and on the gate's run.
  void operator()(Queue& queue, const RawView& input, const RawView& output, const Gate& gate, Index variant,
                  const std::function<PassLaunches()>& plan);

 private:
  Layout input_layout_;
  Layout output_layout_;
  cl_mem input_ = nullptr;  // These two only tell the launches' buffers apart, and may be gone.
  cl_mem output_ = nullptr;
  Run run_ = Run::data;
  Index variant_ = 0;
  PassLaunches launches_;
};

}  // namespace clkit
