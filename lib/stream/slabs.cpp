#include "stream/slabs.hpp"

#include <numeric>

namespace clkit::stream {

std::vector<Passes> divisions(const Shape& shape, const FftOptions& options, bool is_real) {
  static_cast<void>(half_spectrum_shape(shape, options));  // Refuses bad shapes and axes.
  std::vector<int> axes = options.axes;
  for (int& axis : axes) axis = normalize_axis(axis, static_cast<int>(shape.size()));
  if (axes.empty()) {
    axes.resize(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  // The first pass takes the last axes of this list: the halved one, then those with contiguous lines.
  std::sort(axes.begin(), axes.end() - (is_real ? 1 : 0));

  const auto pass = [&](std::vector<int> own) {
    return FftOptions{std::move(own), options.norm, options.engine};
  };
  std::vector<Passes> result;
  for (auto first = axes.begin(); first != axes.end(); ++first) {
    Passes& passes = result.emplace_back(1, pass({first, axes.end()}));
    for (auto axis = std::make_reverse_iterator(first); axis != axes.rend(); ++axis) {
      if (shape[*axis] > 1) passes.push_back(pass({*axis}));
    }
  }
  return result;
}

Stage spanning(const Shape& shape, const FftOptions& pass, std::function<void(Queue&, const Shape&)> run) {
  Shape smallest(shape.size(), 1);
  for (const int axis : pass.axes) smallest[axis] = shape[axis];
  return {shape, smallest, std::move(run)};
}

}  // namespace clkit::stream
