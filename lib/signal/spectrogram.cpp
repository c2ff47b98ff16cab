#include "clkit/signal/spectrogram.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "fft/axis_transform.hpp"
#include "fft/tables.hpp"
#include "ops/instantiate.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

constexpr Index sector_bytes = 32;  // A GPU's smallest access to memory.

/// `x` runs from -1 to 1 across the frame.
double taper_at(Taper taper, double x) {
  const double cosine = std::cos(std::numbers::pi * x);
  switch (taper) {
    case Taper::hann:
      return 0.5 + 0.5 * cosine;
    case Taper::hamming:
      return 0.54 + 0.46 * cosine;
    case Taper::blackman:
      return 0.42 + 0.5 * cosine + 0.08 * (2 * cosine * cosine - 1);
    case Taper::bartlett:
      return 1 - std::abs(x);
    default:
      return 1;
  }
}

/// With the density's factor in it, so that the kernel has only to square.
std::vector<double> scaled_window(const SpectrogramOptions& options) {
  std::vector<double> window =
      options.weights.empty() ? taper_weights(options.taper, options.nfft) : options.weights;
  if (options.scale == SpectrogramScale::amplitude) return window;
  const double energy = std::inner_product(window.begin(), window.end(), window.begin(), 0.0);
  if (energy < 1e-30) fail("spectrogram: the window is 0 everywhere, so there is no density");
  const double factor = std::sqrt(2 / (options.sample_rate * energy));
  for (double& weight : window) weight *= factor;
  return window;
}

/// On a GPU, the frames of a work-group should fill a sector in each row. If they do not,
/// a transposition of its own is faster.
bool holds_enough_frames(const Device& device, Index length, bool is_double) {
  const bool is_chirped = !has_factors_up_to(largest_prime_radix(device, is_double), length);
  const Index values = is_chirped ? 2 * length : length % 2 == 0 ? length / 2 : length;
  const Index padded_values = values + 48;
  return device.vector_bytes > 0 || 2 * sector_bytes * padded_values <= device.local_memory_bytes;
}

/// See cl/signal/transpose.cl.
class Transposition {
 public:
  Transposition(const Context& context, const Shape& columns, bool is_double)
      : rows_(RawView::allocate(context, Layout::row_major(columns).moved(-1, -2).shape,
                                real_bytes(is_double))),
        tile_frames_(512 / real_bytes(is_double)),
        kernel_(context, 256, [&](int) {
          return KernelSpec{embedded("signal/transpose.cl"), "transpose_levels",
                            lane_defines(context.device(), is_double, 1) +
                                Defines{{"TILE_BINS", tile_bins}, {"TILE_FRAMES", tile_frames_}},
                            "spectrogram transposition"};
        }) {}

  [[nodiscard]] const RawView& rows() const { return rows_; }

  void operator()(Queue& queue, const RawView& columns) {
    for_each_slab({rows_.layout, columns.layout}, 2, 3, [&](const std::vector<Layout>& slabs) {
      const Shape& shape = slabs[0].shape;
      kernel_.push(rows_.with(slabs[0]));
      kernel_.push(columns.with(slabs[1]));
      const Index tiles = ceil_div(shape[1], tile_frames_) * ceil_div(shape[2], tile_bins);
      kernel_.launch(queue, {{tiles * kernel_.group_size(), shape[0]}});
    });
  }

 private:
  static constexpr Index tile_bins = 32;

  RawView rows_;
  Index tile_frames_;
  RawKernel kernel_;
};

AxisSpec transform_spec(const Shape& output_shape, const SpectrogramOptions& options, bool is_double,
                        bool gives_columns) {
  Shape frames(output_shape.begin(), output_shape.end() - 2);
  frames.insert(frames.end(), {output_shape.back(), options.length()});
  return {.label = "spectrogram",
          .is_double = is_double,
          .shape = frames,
          .axis = static_cast<int>(frames.size()) - 1,
          .is_real = true,
          .hooks = {.source = "signal/window.cl",
                    .dest = "signal/spectral_level.cl",
                    .defines = {{"LEVEL", static_cast<Index>(options.scale)}}},
          .gives_reals = true,
          .gives_columns = gives_columns,
          .has_whole_lines = options.nfft == options.length()};
}

}  // namespace

std::vector<double> taper_weights(Taper taper, Index length) {
  std::vector<double> weights(length, 1);
  for (Index j = 0; length > 1 && j < length; ++j)
    weights[j] = taper_at(taper, static_cast<double>(2 * j + 1 - length) / static_cast<double>(length - 1));
  return weights;
}

void SpectrogramOptions::validate() const {
  if (nfft < 1) fail("a frame needs at least 1 sample, not {}", nfft);
  if (overlap && (*overlap < 0 || *overlap >= nfft))
    fail("the overlap is {}, but for frames of {} it must be from 0 to {}", *overlap, nfft, nfft - 1);
  if (length() < nfft) fail("a frame of {} cannot be padded to {}", nfft, length());
  if (length() > longest_line) fail("a transform of {} is longer than the limit, {}", length(), longest_line);
  if (!weights.empty() && std::ssize(weights) != nfft)
    fail("the window has {} values, but a frame has {}", weights.size(), nfft);
  if (!std::ranges::all_of(weights, [](double weight) { return std::isfinite(weight); }))
    fail("the window has values that are not finite");
  if (!std::isnormal(sample_rate) || sample_rate < 0)
    fail("the sample rate must be positive, not {}", sample_rate);
}

Shape SpectrogramOptions::output_shape(const Shape& signals) const {
  validate();
  require_not_empty("spectrogram: the input", signals);
  const Index samples = signals.empty() ? 1 : signals.back();
  if (signals.empty() || samples < nfft)
    fail("a signal of {} samples is shorter than a frame of {}", samples, nfft);
  Shape shape = signals;
  shape.back() = bins();
  shape.push_back((samples - nfft) / hop() + 1);
  return shape;
}

template <class T>
struct Spectrogram<T>::Plan {
  Shape input_shape;
  Shape output_shape;
  Index nfft;
  Index hop;
  AxisTransform transform;
  std::optional<Transposition> transposition = {};
  RawView scratch = {};
  Array<T> window = {};
  Gate gate = {};
  Schedule schedule = {};

  /// The overlapping frames as rows, and their spectra likewise.
  PassLaunches plan(const RawView& signals, const RawView& output) {
    RawView frames = signals;
    Layout& layout = frames.layout;
    layout.shape.back() = output_shape.back();
    layout.shape.push_back(nfft);
    layout.strides.push_back(layout.strides.back());
    layout.strides.end()[-2] *= hop;
    PassLaunches launches;
    transform.plan(frames, transposition ? transposition->rows() : output.with(output.layout.moved(-1, -2)),
                   scratch, gate, launches);
    return launches;
  }
};

template <class T>
Spectrogram<T>::Spectrogram(Queue& queue, const Shape& shape, const SpectrogramOptions& options) {
  constexpr bool is_double = std::is_same_v<T, double>;
  const Shape output = options.output_shape(shape);
  const std::vector<double> window = scaled_window(options);
  const bool is_one_pass = holds_enough_frames(queue.device(), options.length(), is_double);
  plan_.reset(new Plan{shape, output, options.nfft, options.hop(),
                       AxisTransform{queue, transform_spec(output, options, is_double, is_one_pass)}});
  if (!is_one_pass) plan_->transposition.emplace(queue.context(), output, is_double);
  if (const Shape& needed = plan_->transform.scratch_shape(); !needed.empty())
    plan_->scratch = RawView::allocate(queue.context(), needed, 2 * sizeof(T));
  plan_->transform.prepare(queue, plan_->scratch);

  std::vector<T> padded(plan_->transform.padded_length());
  std::ranges::transform(window, padded.begin(), [](double weight) { return static_cast<T>(weight); });
  plan_->window = queue.upload(padded, {std::ssize(padded)});
  plan_->gate.hooks = {.buffers = {plan_->window.native()},
                       .integers = {options.length() % 2 == 0 ? options.length() / 2 : 0}};
}

template <class T>
const Shape& Spectrogram<T>::output_shape() const {
  return plan_->output_shape;
}

template <class T>
View<T> Spectrogram<T>::allocate_output(const Context& context) const {
  Shape padded = output_shape();
  // An odd number of cache lines, or a column's values would all fall on the same sets of a CPU's cache.
  constexpr Index line = 2 * sector_bytes / Index{sizeof(T)};
  padded.back() = (ceil_div(padded.back(), line) | 1) * line;
  return Array<T>{context, padded}.sliced(-1, 0, output_shape().back());
}

template <class T>
void Spectrogram<T>::operator()(Queue& queue, const View<const T>& signals, const View<T>& output) {
  require_shape("spectrogram: the input", signals.raw(), plan_->input_shape);
  require_shape("spectrogram: the output", output.raw(), plan_->output_shape);
  require_separate("spectrogram", signals.raw(), output.raw());
  plan_->schedule(queue, signals.raw(), output.raw(), plan_->gate, 0,
                  [&] { return plan_->plan(signals.raw(), output.raw()); });
  if (plan_->transposition) (*plan_->transposition)(queue, output.raw());
}

CLKIT_INSTANTIATE_PLAN(Spectrogram);

}  // namespace clkit
