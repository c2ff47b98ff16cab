#include "clkit/signal/spectrogram.hpp"

#include <numeric>

#include "support/device.hpp"
#include "support/dft.hpp"
#include "support/numbers.hpp"
#include "support/scattered.hpp"

using namespace clkit;
using test::Exact;

namespace {

/// By the definition, with a Hann window unless there are weights. Decibels are left as densities.
template <class T>
std::vector<double> expected_levels(const std::vector<T>& signals, const Shape& shape,
                                    const SpectrogramOptions& options) {
  std::vector<double> window = options.weights;
  for (Index j = std::ssize(window); j < options.nfft; ++j) {
    const auto sine = std::sin(std::numbers::pi_v<long double> * j / (options.nfft - 1));
    window.push_back(options.nfft == 1 ? 1 : static_cast<double>(sine * sine));
  }
  const double energy = std::inner_product(window.begin(), window.end(), window.begin(), 0.0);
  const Index samples = shape.back();
  const Index frames = (samples - options.nfft + options.hop()) / options.hop();
  std::vector<double> levels(std::ssize(signals) / samples * options.bins() * frames);
  for (Index n = 0; n < std::ssize(levels) / options.bins(); ++n) {
    std::vector<Exact> frame(options.length());
    for (Index j = 0; j < options.nfft; ++j)
      frame[j] = window[j] * signals[n / frames * samples + n % frames * options.hop() + j];
    frame = test::dft(frame, -1);
    for (Index k = 0; k < options.bins(); ++k) {
      const double sides = k == 0 || 2 * k == options.length() ? 1 : 2;
      levels[(n / frames * options.bins() + k) * frames + n % frames] =
          static_cast<double>(options.scale == SpectrogramScale::amplitude
                                  ? std::abs(frame[k])
                                  : sides * std::norm(frame[k]) / (options.sample_rate * energy));
    }
  }
  return levels;
}

template <class T>
std::vector<T> levels_of(Queue& queue, const std::vector<T>& signals, const Shape& shape,
                         const SpectrogramOptions& options, test::Spacing spacing = test::Spacing::dense) {
  Spectrogram<T> plan{queue, shape, options};
  const test::Scattered<T> output{queue, plan.output_shape(), spacing};
  plan(queue, test::Scattered<T>{queue, shape, spacing, signals}.view, output.view);
  return output.read(queue);
}

template <class T>
void check(Queue& queue, const Shape& shape, const SpectrogramOptions& options,
           test::Spacing spacing = test::Spacing::dense) {
  CAPTURE(queue.device().vector_bytes, shape, options.nfft, options.hop(), options.length(), spacing);
  const auto signals = test::noise<T>(element_count(shape), 1);
  std::vector<T> levels = levels_of(queue, signals, shape, options, spacing);
  for (T& level : levels) level = options.scale == SpectrogramScale::db ? std::pow(T{10}, level / 10) : level;
  CHECK(test::relative_error(levels, expected_levels(signals, shape, options)) < test::fft_tolerance<T>);
}

}  // namespace

TEST_CASE("a spectrogram is its definition, for any frame, overlap, batch and layout") {
  Queue queue{Context{GENERATE(from_range(test::both_shapes()))}};
  std::mt19937 random{7};
  const auto up_to = [&](Index most) { return static_cast<Index>(random() % (most + 1)); };
  for (int trial = 0; trial < 24; ++trial) {
    const Index nfft = trial < 3 ? 64 : trial == 3 ? 1 : 3 + up_to(61);
    check<float>(queue, {1 + up_to(2), nfft + up_to(3000)},
                 {.nfft = nfft, .overlap = up_to(nfft - 1), .pad_to = 64},
                 static_cast<test::Spacing>(trial % 3));
  }
  check<float>(queue, {64}, {.nfft = 64});
  check<float>(queue, {2, 3, 500}, {.nfft = 64, .weights = test::noise<double>(64, 2)});
}

TEST_CASE("an allocated output has aligned rows and the same values") {
  Queue queue{Context{test::native_device()}};
  const auto signals = test::noise<float>(2 * 999, 5);
  Spectrogram<float> plan{queue, {2, 999}, {.nfft = 64}};
  const View<float> output = plan.allocate_output(queue.context());
  plan(queue, queue.upload(signals, {2, 999}), output);
  CHECK(output.layout().strides == std::vector<Index>{33 * 48, 48, 1});
  CHECK(queue.download(output) == levels_of(queue, signals, {2, 999}, {.nfft = 64}));
}

TEST_CASE("odd and prime lengths have no Nyquist bin to leave undoubled") {
  Queue queue{Context{test::native_device()}};
  check<float>(queue, {2, 900}, {.nfft = 15, .scale = SpectrogramScale::db, .sample_rate = 3});
  Device small = test::modest_gpu();
  small.local_memory_bytes = 8 << 10;  // So that the transposition is a kernel of its own.
  Queue gpu{Context{small}};
  check<float>(gpu, {2, 4000}, {.nfft = 50, .pad_to = 67, .scale = SpectrogramScale::psd},
               test::Spacing::shuffled);
}

TEST_CASE("frames too long for local memory take several passes") {
  Device device = test::native_device();
  device.local_memory_bytes = 4 << 10;
  Queue queue{Context{device}};
  check<float>(queue, {2, 11000}, {.nfft = 1000, .pad_to = 1024, .scale = SpectrogramScale::psd});
}

// Slow, because each length compiles kernels of its own: `test_signal [sweep]`.
TEST_CASE("every kind of length, in both shapes", "[.sweep]") {
  Queue queue{Context{GENERATE(from_range(test::both_shapes()))}};
  for (const Index nfft : {1, 4, 53, 1000, 1024, 4096, 8191, 1 << 18})
    check<float>(queue, {2, (nfft > 4096 ? 2 : 20) * nfft}, {.nfft = nfft, .scale = SpectrogramScale::psd});
}

TEST_CASE("double precision gives the density to rounding") {
  Queue queue{Context{test::native_device()}};
  if (test::skips_double(queue)) return;
  check<double>(queue, {1000}, {.nfft = 64, .scale = SpectrogramScale::psd, .sample_rate = 48000});
}

TEST_CASE("amplitudes whose squares float cannot hold are right, and NaN stays in its frames") {
  Queue queue{Context{GENERATE(from_range(test::both_shapes()))}};
  for (const float size : {0.F, 1e-30F, 1e-21F, 1e-15F, 1e15F, 1e30F}) {
    std::vector<float> signal = test::noise<float>(2000, 3);
    for (float& sample : signal) sample *= size;
    signal[700] = NAN;
    CAPTURE(size);
    CHECK(test::relative_error(levels_of(queue, signal, {2000}, {.nfft = 64}),
                               expected_levels(signal, {2000}, {.nfft = 64})) < test::fft_tolerance<float>);
  }
}

TEST_CASE("options that give no spectrogram are refused by cause") {
  Queue queue{Context{test::native_device()}};
  const auto plan = [&](const SpectrogramOptions& options) {
    return Spectrogram<float>{queue, {255}, options};
  };
  CHECK_THROWS_WITH(plan({}), mentions("a signal of 255 samples is shorter than a frame of 256"));
  CHECK_THROWS_WITH(plan({.nfft = 0}), mentions("at least 1 sample"));
  CHECK_THROWS_WITH(plan({.nfft = 8, .overlap = 8}), mentions("from 0 to 7"));
  CHECK_THROWS_WITH(plan({.nfft = 8, .overlap = -1}), mentions("from 0 to 7"));
  CHECK_THROWS_WITH(plan({.nfft = 8, .pad_to = 7}), mentions("cannot be padded to 7"));
  CHECK_THROWS_WITH(plan({.nfft = 8, .weights = {1, 2}}), mentions("the window has 2 values"));
  CHECK_THROWS_WITH(plan({.nfft = 8, .sample_rate = 0}), mentions("sample rate"));
  CHECK_THROWS_WITH(plan({.nfft = 2, .scale = SpectrogramScale::psd}), mentions("the window is 0"));
}
