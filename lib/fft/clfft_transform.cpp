#include <algorithm>
#include <mutex>
#include <numbers>

#include "fft/tables.hpp"
#include "fft/transform.hpp"
#include "runtime/fail.hpp"
#include "runtime/status.hpp"

// After clkit's headers, which choose the OpenCL version.
#include <clFFT.h>

namespace clkit {
namespace {

// clFFT keeps its plans and programs in process-wide tables.
std::mutex library_mutex;
bool is_set_up = false;

void check_clfft(clfftStatus status, std::string_view action) {
  if (status != CLFFT_SUCCESS) fail("clFFT cannot {}: {}; use the fused engine", action, status_name(status));
}

/// Strides of the last `count` axes of a row-major array, fastest first, as clFFT wants them.
std::vector<std::size_t> strides_of(const Layout& layout, std::size_t count) {
  return {layout.strides.rbegin(), layout.strides.rbegin() + static_cast<Index>(count)};
}

/// clFFT takes neither offsets nor arbitrary axes, so arrays are staged in buffers of its own, with the
/// transformed axes last.
class ClfftTransform final : public Transform {
 public:
  ClfftTransform(Queue& queue, const TransformSpec& spec)
      : spec_(spec),
        copy_in_(queue, copy_spec(spec.is_real && !spec.inverse)),
        copy_out_(queue, copy_spec(spec.is_real && spec.inverse)) {
    for (const int axis : spec.axes) {
      if (!has_factors_up_to(13, spec.shape[axis])) {
        fail("clFFT cannot transform length {}, which has a prime factor above 13; use the fused engine",
             spec.shape[axis]);
      }
      if (spec.shape[axis] > 1 || (spec.is_real && axis == spec.axes.back())) axes_.push_back(axis);
    }
    if (axes_.empty()) axes_ = {spec.axes.back()};
    if (axes_.size() > 3) fail("clFFT cannot transform more than 3 axes; use the fused engine");
    if (element_count(spec.shape) > UINT32_MAX)
      fail("clFFT cannot index 2^32 elements; use the fused engine");

    const auto staging = [&](const Shape& shape, bool is_real) {
      return RawView::allocate(queue.context(), arranged(Layout::row_major(shape)).shape,
                               (is_real ? 1 : 2) * real_bytes(spec.is_double));
    };
    input_ = staging(spec.shape, spec.is_real);
    output_ = staging(spec.spectrum_shape(), false);
    if (spec.inverse) std::swap(input_, output_);
    if (spec.is_real && spec.inverse) {
      make_hermitian_.emplace(queue.context(),
                              KernelSpec{embedded("fft/make_hermitian.cl"), "make_hermitian",
                                         lane_defines(queue.device(), spec.is_double, 1), "clFFT staging"});
    }
    if (queue.context().is_dry_run()) {
      // clFFT allocates out of sight, up to about two complex arrays.
      hidden_ = RawView::allocate(queue.context(), {2, element_count(spec.spectrum_shape())},
                                  complex_bytes(spec.is_double));
      return;
    }
    make_plan(queue);
    spec.is_double ? check_on_impulse<double>(queue) : check_on_impulse<float>(queue);
  }

  void operator()(Queue& queue, const RawView& input, const RawView& output, const Gate& gate) override {
    const auto is_plain = [&](const RawView& view) {
      return view.layout.offset == 0 && arranged(view.layout).is_contiguous() &&
             input.buffer != output.buffer;
    };
    const auto lines = [&](const RawView& view) {
      return Lines::along({view.buffer, arranged(view.layout)}, -1);
    };
    const bool reads_directly = is_plain(input) && !make_hermitian_;
    if (!reads_directly) copy_in_(queue, lines(input), Lines::along(input_, -1), {.gate = gate});
    if (make_hermitian_) drop_imaginary_ends(queue);
    const bool writes_directly = is_plain(output) && spec_.scale == 1;
    enqueue(queue, reads_directly ? input : input_, writes_directly ? output : output_);
    if (!writes_directly)
      copy_out_(queue, Lines::along(output_, -1), lines(output), {.gate = gate, .scale = spec_.scale});
  }

 private:
  [[nodiscard]] PassSpec copy_spec(bool is_real) const {
    const PassSide side{is_real ? Format::real_part : Format::complex};
    return {
        .label = "clFFT staging", .is_double = spec_.is_double, .source = side, .dest = side, .scales = true};
  }

  /// With the transformed axes last, in their order.
  [[nodiscard]] Layout arranged(Layout layout) const {
    for (auto axis = axes_.begin(); axis != axes_.end(); ++axis) {
      const auto moved_before =
          std::count_if(axes_.begin(), axis, [&](int earlier) { return earlier < *axis; });
      layout = layout.moved(*axis - static_cast<int>(moved_before), -1);
    }
    return layout;
  }

  [[nodiscard]] Index batches() const {
    return element_count({input_.layout.shape.begin(), input_.layout.shape.end() - std::ssize(axes_)});
  }

  void drop_imaginary_ends(Queue& queue) {
    Shape shape{batches(), 1, 1, 1};
    std::copy_backward(input_.layout.shape.end() - std::ssize(axes_), input_.layout.shape.end(), shape.end());
    const Index rows = element_count(shape) / shape.back();
    (*make_hermitian_)(queue, {.items = {rows}, .bytes = 4 * rows * input_.element_bytes},
                       input_.with(Layout::row_major(shape)), spec_.shape[axes_.back()] % 2 == 0);
  }

  void make_plan(Queue& queue) {
    const std::scoped_lock lock{library_mutex};
    if (!is_set_up) {
      clfftSetupData setup;
      clfftInitSetupData(&setup);
      check_clfft(clfftSetup(&setup), "start");
      is_set_up = true;
    }
    std::vector<std::size_t> lengths;
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) lengths.push_back(spec_.shape[*axis]);
    const auto rank = static_cast<clfftDim>(lengths.size());
    clfftPlanHandle plan = 0;
    check_clfft(clfftCreateDefaultPlan(&plan, queue.context().native(), rank, lengths.data()), "make a plan");
    plan_ = {new clfftPlanHandle{plan}, [](clfftPlanHandle* handle) {
               const std::scoped_lock destroying{library_mutex};
               if (is_set_up) clfftDestroyPlan(handle);
               delete handle;
             }};

    const clfftLayout space = spec_.is_real ? CLFFT_REAL : CLFFT_COMPLEX_INTERLEAVED;
    const clfftLayout spectrum = spec_.is_real ? CLFFT_HERMITIAN_INTERLEAVED : CLFFT_COMPLEX_INTERLEAVED;
    cl_command_queue native = queue.native();
    for (const clfftStatus status :
         {clfftSetPlanPrecision(plan, spec_.is_double ? CLFFT_DOUBLE : CLFFT_SINGLE),
          clfftSetLayout(plan, spec_.inverse ? spectrum : space, spec_.inverse ? space : spectrum),
          clfftSetResultLocation(plan, CLFFT_OUTOFPLACE),
          clfftSetPlanInStride(plan, rank, strides_of(input_.layout, lengths.size()).data()),
          clfftSetPlanOutStride(plan, rank, strides_of(output_.layout, lengths.size()).data()),
          clfftSetPlanBatchSize(plan, batches()),
          clfftSetPlanDistance(plan, input_.layout.size() / batches(), output_.layout.size() / batches()),
          // clFFT takes its scale as a float, too coarse for double precision, so staging applies it.
          clfftSetPlanScale(plan, direction(), 1), clfftBakePlan(plan, 1, &native, nullptr, nullptr)}) {
      check_clfft(status, fmt::format("plan shape {}", to_string(spec_.shape)));
    }
  }

  [[nodiscard]] clfftDirection direction() const { return spec_.inverse ? CLFFT_BACKWARD : CLFFT_FORWARD; }

  void enqueue(Queue& queue, const RawView& input, const RawView& output) {
    queue.record_between_markers("clFFT", input.bytes() + output.bytes(), [&] {
      const std::scoped_lock lock{library_mutex};
      cl_command_queue native = queue.native();
      cl_mem from = input.buffer.get();
      cl_mem to = output.buffer.get();
      check_clfft(
          clfftEnqueueTransform(*plan_, direction(), 1, &native, 0, nullptr, nullptr, &from, &to, nullptr),
          "run");
    });
  }

  /// clFFT is silently wrong on some runtimes. An impulse in the last batch must become a plane wave.
  template <class T>
  void check_on_impulse(Queue& queue) {
    const Index in_parts = input_.element_bytes / static_cast<Index>(sizeof(T));
    const Index out_parts = output_.element_bytes / static_cast<Index>(sizeof(T));
    const auto as_reals = [](const RawView& view, Index parts) {
      return View<T>{{view.buffer, Layout::row_major({view.layout.size() * parts}), sizeof(T)}};
    };
    const auto length = [&](int from_end) { return spec_.shape[axes_.end()[from_end]]; };
    const int rank = static_cast<int>(axes_.size());
    // Without a bin between 0 and the middle, only the constant is a valid half spectrum.
    const bool is_half = spec_.is_real && spec_.inverse;
    const bool is_constant = is_half && length(-1) < 3;
    const auto impulse_at = [&](int from_end) { return is_constant ? 0 : length(from_end) / 3; };

    Index position = input_.layout.size() - input_.layout.size() / batches();
    for (int axis = -rank; axis < 0; ++axis) position += impulse_at(axis) * input_.layout.stride(axis);
    const auto scope = queue.label("clFFT check");
    queue.upload_blocks(as_reals(input_, in_parts), [&](Index next, std::span<T> values) {
      for (T& value : values) value = next++ == position * in_parts ? 1 : 0;
    });
    enqueue(queue, input_, output_);

    const Index size = output_.layout.size();
    const Index first = size - size / batches();
    const Index step = size / batches() / 1009 + 1;
    const Layout sampled{{ceil_div(size - first, step), out_parts}, {step * out_parts, 1}, first * out_parts};
    const std::vector<T> samples = queue.download(as_reals(output_, out_parts).with(sampled));
    const T* sample = samples.data();
    for (Index i = first; i < size; i += step, sample += out_parts) {
      double turns = 0;
      for (int axis = -rank; axis < 0; ++axis) {
        const Index index = i / output_.layout.stride(axis) % output_.layout.extent(axis);
        turns +=
            static_cast<double>(index * impulse_at(axis) % length(axis)) / static_cast<double>(length(axis));
      }
      std::complex<double> expected = std::polar(1., (spec_.inverse ? 2 : -2) * std::numbers::pi * turns);
      if (is_half) expected = (is_constant ? 1 : 2) * expected.real();
      const std::complex<double> actual{sample[0], out_parts == 2 ? sample[1] : 0};
      if (!(std::abs(actual - expected) < 1e-3)) {
        fail("clFFT gives wrong results for shape {} on {}; use the fused engine", to_string(spec_.shape),
             queue.device().name);
      }
    }
  }

  TransformSpec spec_;
  Pass copy_in_;
  Pass copy_out_;
  std::optional<Kernel<RawView, cl_int>> make_hermitian_;
  std::vector<int> axes_;
  RawView input_;
  RawView output_;
  RawView hidden_;
  std::shared_ptr<clfftPlanHandle> plan_;
};

}  // namespace

std::unique_ptr<Transform> make_clfft_transform(Queue& queue, const TransformSpec& spec) {
  return std::make_unique<ClfftTransform>(queue, spec);
}

void release_clfft() {
  const std::scoped_lock lock{library_mutex};
  if (std::exchange(is_set_up, false)) clfftTeardown();
}

}  // namespace clkit
