#include "ops/direct_convolution.hpp"

#include <algorithm>
#include <tuple>

#include "fft/tables.hpp"
#include "runtime/parameters.hpp"

namespace clkit {
namespace {

constexpr int gpu_group_size = 64;

/// The filter's axes as z, y and x, with axes of length 1 in front.
std::array<FilterAxis, 3> as_three_axes(const FilterSpec& spec) {
  std::array<FilterAxis, 3> axes;
  std::copy_backward(spec.axes.begin(), spec.axes.end(), axes.end());
  return axes;
}

Index taps_of(const FilterAxis& axis) { return axis.highest + 1; }

bool is_single_line(const FilterSpec& spec) { return spec.rank() == 1 && spec.planes < 8; }

}  // namespace

bool DirectConvolution::is_possible(const FilterSpec& spec) {
  // A column of taps must fit in registers, and a tile in local memory.
  const auto [z, y, x] = as_three_axes(spec);
  return !spec.is_complex && std::max(taps_of(z), taps_of(y)) <= 16 &&
         taps_of(x) <= (spec.rank() == 1 ? 256 : 32);
}

bool DirectConvolution::beats_transforms(const Device& device, const FilterSpec& spec) {
  if (!is_possible(spec)) return false;
  // In multiply-adds an output. A single line's loads serve one output each.
  const auto [z, y, x] = as_three_axes(spec);
  const Index for_a_column = taps_of(y) * (spec.interpolates ? 2 : 1) + (is_single_line(spec) ? 4 : 1);
  const Index cost = taps_of(z) * (taps_of(x) * for_a_column + 25);
  const Index cost_a_transformed_axis = device.vector_bytes > 0 ? 130 : 110;
  // Narrow rows leave most of a GPU's group idle, which tells once the job is large.
  const bool is_large = spec.planes * z.output * y.output * x.output > Index{1} << 20;
  const Index busy =
      device.vector_bytes == 0 && is_large ? std::min<Index>(x.output, gpu_group_size) : gpu_group_size;
  return cost * gpu_group_size <= busy * cost_a_transformed_axis * spec.rank();
}

DirectConvolution::DirectConvolution(Queue& queue, FilterSpec spec, NanTreatment nan)
    : spec_(std::move(spec)) {
  const Device& device = queue.device();
  const auto [z, y, x] = as_three_axes(spec_);
  const int lanes = device.lanes(spec_.is_double);
  const bool is_simd = device.vector_bytes > 0;
  rows_ = is_single_line(spec_) ? 1 : is_simd || spec_.is_double || spec_.interpolates ? 8 : 16;
  const int runs = is_simd ? 32 : is_single_line(spec_) ? 16 : 1;
  int group_size = is_simd ? 1 : gpu_group_size;
  const auto tile_bytes = [&, taps_y = taps_of(y), taps_x = taps_of(x)] {
    return (rows_ + taps_y - 1) * (runs * group_size * lanes + taps_x) * real_bytes(spec_.is_double);
  };
  if (!is_single_line(spec_) && !spec_.interpolates) {
    const std::pair defaults{rows_, group_size};
    rows_ = tuned(device, "direct.rows", spec_.is_double).value_or(rows_);
    group_size = tuned(device, "direct.group", spec_.is_double).value_or(group_size);
    if (tile_bytes() > device.local_memory_bytes) std::tie(rows_, group_size) = defaults;
  }
  while (group_size > 1 && tile_bytes() > device.local_memory_bytes) group_size /= 2;

  const Defines defines = lane_defines(device, spec_.is_double, lanes) +
                          Defines{{"TAPS_Z", taps_of(z)},
                                  {"TAPS_Y", taps_of(y)},
                                  {"TAPS_X", taps_of(x)},
                                  {"ROWS", rows_},
                                  {"RUNS", runs},
                                  {"NAN_TREATMENT", static_cast<Index>(nan)},
                                  {"UNROLLS_TAPS", !is_simd && taps_of(y) * taps_of(x) <= 64}};
  kernel_ = {queue.context(), group_size, [&](int) {
               return KernelSpec{embedded("ops/direct_convolution.cl"), "convolve_directly", defines,
                                 "convolve directly"};
             }};
  columns_ = runs * lanes * kernel_.group_size();
}

void DirectConvolution::operator()(Queue& queue, const RawView& input, const RawView& output) {
  const std::array<FilterAxis, 3> axes = as_three_axes(spec_);
  // Any axis of planes serves as a z or y axis with a single tap.
  for_each_slab({input.layout, output.layout}, spec_.rank(), 4, [&](const std::vector<Layout>& slabs) {
    kernel_.push(RawView{input.buffer, slabs[0], input.element_bytes});
    kernel_.push(RawView{output.buffer, slabs[1], output.element_bytes});
    kernel_.push(spec_.kernel.buffer.get());
    for (const FilterAxis& axis : axes) kernel_.push(cl_long{axis.start - axis.highest});
    kernel_.push(cl_int{axes[2].is_periodic});
    for (const double value : {1 / spec_.kernel_sum, min_weight(spec_.is_double)}) {
      spec_.is_double ? kernel_.push(value) : kernel_.push(static_cast<float>(value));
    }
    const Shape& shape = slabs[1].shape;
    kernel_.launch(queue, {.items = {ceil_div(shape[3], columns_) * kernel_.group_size(),
                                     ceil_div(shape[2], rows_), shape[1] * shape[0]}});
  });
}

}  // namespace clkit
