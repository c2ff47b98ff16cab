#include "fft/filter.hpp"

#include <algorithm>

#include "fft/fused_filter.hpp"

namespace clkit {

Index FilterAxis::padded_length() const {
  return std::max({input + highest - start, start + output - lowest, input, lowest == 0 ? highest + 1 : 0});
}

std::unique_ptr<Filter> Filter::make(Queue& queue, const FilterSpec& spec) {
  if (spec.engine == FftEngine::fused) {
    if (std::optional<Tiling> tiling = choose_tiling(queue.device(), spec)) {
      return make_fused_filter(queue, spec, *std::move(tiling));
    }
  }
  return make_staged_filter(queue, spec);
}

Filter::Filter(Queue& queue, FilterSpec spec) : spec_(std::move(spec)) {
  const auto scope = queue.label("fft tables");
  flag_ = queue.upload(std::vector<cl_uint>{0}, {1});
}

void Filter::set_response(const std::array<double, 5>& parameters, double gain) {
  spec_.parameters = parameters;
  spec_.gain = gain;
  forget_arguments();
}

Gate Filter::operator()(Queue& queue, const RawView& input, const RawView& output,
                        const HookArguments& hooks) {
  hook_arguments_ = hooks;
  ++call_number_;
  for_each_slab({input.layout, output.layout}, spec_.rank(), spec_.rank() + 1,
                [&](const std::vector<Layout>& slabs) {
                  filter_planes(queue, {input.buffer, slabs[0], input.element_bytes},
                                {output.buffer, slabs[1], output.element_bytes});
                });
  return {Run::weights, flag_.native(), call_number_};
}

void Filter::with_weights(Queue& queue, const std::function<void(const Gate&)>& run) {
  // A number for each part, so that only the parts with gaps pay for their weights.
  if (spec_.interpolates) ++call_number_;
  run({Run::data, flag_.native(), call_number_, hook_arguments_});
  if (!spec_.interpolates) return;
  const auto scope = queue.label("if NaN");
  run({Run::weights, flag_.native(), call_number_});
}

PassArguments Filter::arguments(const Gate& gate, const Shape& lengths) const {
  PassArguments result{
      .gate = gate, .min_weight = min_weight(spec_.is_double), .parameters = spec_.parameters};
  std::copy_backward(lengths.begin(), lengths.end(), result.lengths.end());
  const double unscale = 1 / static_cast<double>(element_count(lengths));
  if (spec_.response.empty()) {
    result.scale = unscale;
    result.weight_scale = 1 / spec_.kernel_sum;
  } else if (gate.run == Run::data) {
    result.scale = spec_.gain * unscale;
  } else {
    // Adding 2 to the response adds twice the map of gaps to the weight lost, which keeps gaps NaN.
    result.scale = unscale;
    result.bias = 2 * unscale;
  }
  return result;
}

Index Filter::row_stride(int axis, int line_axis) const {
  const int last = spec_.rank() - 1;
  const int fast_axis = line_axis == last ? last - 1 : last;
  return axis == fast_axis ? 1 : Index{1} << 32;
}

}  // namespace clkit
