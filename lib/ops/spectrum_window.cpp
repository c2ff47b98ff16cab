#include <cmath>

#include "clkit/ops/box_filter.hpp"
#include "ops/instantiate.hpp"
#include "ops/mode_grid.hpp"
#include "ops/window.hpp"
#include "runtime/fail.hpp"

namespace clkit {

void require_radius(double radius) {
  if (!std::isfinite(radius) || radius < 0) fail("a radius must be finite and not negative, not {}", radius);
}

template <class T>
struct SpectrumWindow<T>::Plan {
  Window window;
  int lanes;
  ModeGrid grid;
  RawKernel kernel;
};

template <class T>
SpectrumWindow<T>::SpectrumWindow(Queue& queue, const PeriodicBox& box, Window window) {
  const int lanes = queue.device().lanes<T>();
  const Defines defines =
      lane_defines<T>(queue.device(), lanes) + Defines{{"IS_SHARP", window == Window::sharp_k}};
  const Source source{
      "window", fmt::format("#include \"{}\"\n#include \"ops/box/apply_window.cl\"\n", window_file(window))};
  plan_.reset(new Plan{window, lanes, ModeGrid{queue, box},
                       RawKernel{queue.context(), {source, "apply_window", defines, "window"}}});
}

template <class T>
void SpectrumWindow<T>::operator()(Queue& queue, double radius, const View<const std::complex<T>>& block,
                                   const View<std::complex<T>>& output, const Shape& corner) {
  auto& [window, lanes, grid, kernel] = *plan_;
  const double reach = window_radius(window, radius);
  require_shape("filter: the output", output.raw(), block.shape());
  if (block.layout() != output.layout()) require_separate("filter", block.raw(), output.raw());
  grid.push(kernel, "filter: the block", block.raw(), corner);
  const Index rows = grid.distinct_rows(block.shape());
  kernel.push(output);
  kernel.push(rows);
  kernel.push(bounded_factor<T>(reach * grid.unit()));
  kernel.push(grid.highest_square_to(reach > 0 ? 1 / reach : INFINITY));
  kernel.launch(queue, {.items = {rows * ceil_div(block.extent(-1), lanes)}});
}

CLKIT_INSTANTIATE_PLAN(SpectrumWindow);

}  // namespace clkit
