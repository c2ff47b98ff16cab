#include <algorithm>

#include "fft/filter.hpp"
#include "fft/tables.hpp"
#include "fft/transform.hpp"

namespace clkit {
namespace {

/// Pads, transforms, multiplies, transforms back and crops, each on its own: for clFFT, and for axes
/// that can neither be tiled nor fit in local memory.
class StagedFilter final : public Filter {
 public:
  StagedFilter(Queue& queue, const FilterSpec& spec)
      : Filter(queue, spec),
        pad_(queue, hooks("pad", true, false)),
        multiply_(queue, hooks("multiply", false, false)),
        crop_(queue, hooks("crop", false, true)) {
    for (const FilterAxis& axis : spec.axes) {
      lengths_.push_back(axis.is_periodic ? axis.input : fast_lengths(axis.padded_length(), 0).front());
    }
    TransformSpec transform{
        .is_double = spec.is_double, .shape = lengths_, .axes = {}, .is_real = !spec.is_complex};
    for (int axis = 1; axis <= spec.rank(); ++axis) transform.axes.push_back(axis);
    const Index planes = std::clamp<Index>((Index{1} << 22) / element_count(lengths_), 1, spec.planes);
    transform.shape.insert(transform.shape.begin(), planes);

    const Index bytes = complex_bytes(spec.is_double);
    padded_ = RawView::allocate(queue.context(), transform.shape, spec.is_complex ? bytes : bytes / 2);
    spectrum_ = RawView::allocate(queue.context(), transform.spectrum_shape(), bytes);
    forward_ = make_transform(queue, transform, spec.engine);
    transform.inverse = true;
    inverse_ = make_transform(queue, transform, spec.engine);
    if (spec.kernel.buffer) record_kernel(queue);
  }

 private:
  [[nodiscard]] PassSpec hooks(const std::string& step, bool reads_input, bool writes_output) const {
    const bool multiplies = !reads_input && !writes_output;
    const PassSide side{multiplies || spec().is_complex ? Format::complex : Format::real_part};
    return {.label = spec().label + " " + step,
            .is_double = spec().is_double,
            .forward = multiplies,
            .inverse = multiplies,
            .source = side,
            .dest = side,
            .screens_gaps = reads_input,
            .reweights = writes_output && spec().interpolates,
            .response = multiplies ? spec().response : ""};
  }

  /// The corner of the padded array that has this shape.
  [[nodiscard]] RawView corner(const Shape& shape) const {
    return {padded_.buffer, {shape, padded_.layout.strides, 0}};
  }

  void pad_and_transform(Queue& queue, const RawView& input, const Gate& gate) {
    if (input.layout.shape != padded_.layout.shape) {
      Lines nothing = Lines::along(padded_, -1);
      nothing.extent = 0;
      pad_(queue, nothing, Lines::along(padded_, -1), {.gate = gate});
    }
    pad_(queue, Lines::along(input, -1), Lines::along(corner(input.layout.shape), -1), {.gate = gate});
    (*forward_)(queue, padded_, spectrum_, gate);
  }

  /// Copies out[i] = padded[(i + start) mod length]: on a periodic axis, in two pieces.
  void crop(Queue& queue, const Layout& from, const RawView& to, int axis, const PassArguments& settings) {
    if (axis > spec().rank())
      return crop_(queue, Lines::along({padded_.buffer, from}, -1), Lines::along(to, -1), settings);
    const Index start = spec().axes[axis - 1].start;
    const Index count = to.layout.shape[axis];
    const Index head = std::min(count, from.shape[axis] - start);
    crop(queue, from.sliced(axis, start, head), {to.buffer, to.layout.sliced(axis, 0, head)}, axis + 1,
         settings);
    if (head == count) return;
    crop(queue, from.sliced(axis, 0, count - head), {to.buffer, to.layout.sliced(axis, head, count - head)},
         axis + 1, settings);
  }

  void record_kernel(Queue& queue) {
    const auto scope = queue.label("kernel spectrum");
    Shape one_plane = spec().kernel.layout.shape;
    one_plane.insert(one_plane.begin(), 1);
    pad_and_transform(queue, spec().kernel.with(Layout::row_major(one_plane)), record_gate());
    std::vector<bool> varies(spec().rank(), true);
    varies[0] = false;
    multiply_.record(queue, Lines::along(spectrum_, -1), varies, arguments(record_gate(), lengths_));
    queue.finish();
  }

  void filter_planes(Queue& queue, const RawView& input, const RawView& output) override {
    const Index all_planes = input.layout.shape[0];
    for (Index plane = 0; plane < all_planes; plane += padded_.layout.shape[0]) {
      const Index planes = std::min(padded_.layout.shape[0], all_planes - plane);
      with_weights(queue, [&](const Gate& gate) {
        PassArguments settings = arguments(gate, lengths_);
        settings.row_strides = {0};
        for (int axis = 0; axis < spec().rank() - 1; ++axis)
          settings.row_strides.push_back(row_stride(axis, spec().rank() - 1));

        pad_and_transform(queue, {input.buffer, input.layout.sliced(0, plane, planes)}, gate);
        multiply_(queue, Lines::along(spectrum_, -1), Lines::along(spectrum_, -1), settings);
        (*inverse_)(queue, spectrum_, padded_, gate);
        crop(queue, padded_.layout.sliced(0, 0, planes),
             {output.buffer, output.layout.sliced(0, plane, planes)}, 1, settings);
      });
    }
  }

  Pass pad_;
  Pass multiply_;
  Pass crop_;
  Shape lengths_;
  RawView padded_;
  RawView spectrum_;
  std::unique_ptr<Transform> forward_;
  std::unique_ptr<Transform> inverse_;
};

}  // namespace

std::unique_ptr<Filter> make_staged_filter(Queue& queue, const FilterSpec& spec) {
  return std::make_unique<StagedFilter>(queue, spec);
}

}  // namespace clkit
