#include <set>

#include "clkit/stream/box.hpp"
#include "clkit/stream/convolution.hpp"
#include "clkit/stream/fft.hpp"
#include "support/box_reference.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"

using namespace clkit;
using Complex = std::complex<float>;

namespace {

template <class In, class Out>
using Job = std::function<stream::Usage(Queue&, const stream::PipelineOptions&, const stream::Source<In>&,
                                        const stream::Sink<Out>&)>;

template <class T>
stream::Port reading(const Shape& shape, const stream::Source<T>& source) {
  const auto read = [=](Index position, std::span<std::byte> bytes) {
    source(position / Index{sizeof(T)}, {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)});
  };
  return {.shape = shape, .type = io::stored_type_of<T>(), .read = read};
}

template <class T>
stream::Port writing(const Shape& shape, const stream::Sink<T>& sink) {
  const auto write = [=](Index position, std::span<const std::byte> bytes) {
    sink(position / Index{sizeof(T)}, {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)});
  };
  return {.shape = shape, .type = io::stored_type_of<T>(), .write = write};
}

/// What the job's refusal of one byte says that it needs. It must not have touched its data.
template <class In, class Out>
Index bytes_needed(Queue& queue, const Job<In, Out>& job) {
  const auto untouchable = [](Index, auto) { throw std::logic_error("a refused job read or wrote"); };
  try {
    job(queue, {.budget = {1}}, untouchable, untouchable);
  } catch (const Error& error) {
    const std::string message = error.what();
    return std::stoll(message.substr(message.find("needs ") + 6));
  }
  FAIL("one byte was enough");
  return 0;
}

/// Runs the job under budgets from the least that it accepts until most is left unused.
template <class In, class Out, class Expected>
std::vector<stream::Usage> check_budgets(Queue& queue, const std::vector<In>& input,
                                         const std::vector<Expected>& expected, const Job<In, Out>& job) {
  std::vector<stream::Usage> usages;
  for (Index bytes = bytes_needed(queue, job); usages.empty() || bytes < 4 * usages.back().peak_bytes;
       bytes += bytes / 2) {
    CAPTURE(bytes);
    const Index idle_bytes = queue.context().memory_use().bytes;
    std::vector<Out> output(expected.size());
    Index written = 0;
    Index most_bytes = 0;
    const auto read = [&](Index first, std::span<In> values) {
      most_bytes = std::max(most_bytes, queue.context().memory_use().bytes - idle_bytes);
      stream::from_memory<In>(input)(first, values);
    };
    const auto write = [&](Index first, std::span<const Out> values) {
      written += std::ssize(values);
      stream::to_memory<Out>(output)(first, values);
    };
    usages.push_back(job(queue, {.budget = {bytes}}, read, write));
    CHECK(test::relative_error(output, expected) < 1e-6);
    CHECK(written == std::ssize(expected));
    CHECK(most_bytes <= usages.back().peak_bytes);
    CHECK(usages.back().peak_bytes <= bytes);
  }
  CHECK(usages.size() > 1);
  return usages;
}

/// As numpy.fft.fftshift along the first two of three axes.
std::vector<test::Exact> centred(const std::vector<test::Exact>& values, const Shape& n) {
  std::vector<test::Exact> result(values.size());
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index z = (i / n[2] / n[1] + n[0] / 2) % n[0];
    const Index y = (i / n[2] + n[1] / 2) % n[1];
    result[(z * n[1] + y) * n[2] + i % n[2]] = values[i];
  }
  return result;
}

}  // namespace

TEST_CASE("complex transforms give the same result in slabs, in lines, and through a scratch file") {
  Queue queue{Context{}};
  const Shape shape = test::small_box().shape;
  const auto values = test::noise<Complex>(element_count(shape), 1);
  const auto usages = check_budgets<Complex, Complex>(
      queue, values, test::dft(values, shape, {}, -1), [&](Queue& on, auto budget, auto input, auto output) {
        return stream::fft(on, {shape}, reading(shape, input), writing(shape, output), budget);
      });
  std::set<Index> passes;
  for (const stream::Usage& usage : usages) passes.insert(usage.passes);
  CHECK(passes == std::set<Index>{1, 2, 3});
  CHECK(usages.front().scratch_file_bytes == 8 * element_count(shape));
}

TEST_CASE("real transforms go there and back in slabs, with the spectrum centred") {
  Queue queue{Context{}};
  const Shape shape = test::small_box().shape;
  const auto values = test::noise<float>(element_count(shape), 2);
  const auto spectrum =
      centred(test::lower_half(test::dft(values, shape, {}, -1), shape, -1), half_spectrum_shape(shape));
  const Shape half = half_spectrum_shape(shape);
  check_budgets<float, Complex>(
      queue, values, spectrum, [&](Queue& on, auto budget, auto input, auto output) {
        return stream::fft(on, {.shape = shape, .is_real = true, .is_centred = true}, reading(shape, input),
                           writing(half, output), budget);
      });
  check_budgets<Complex, float>(queue, {spectrum.begin(), spectrum.end()}, values,
                                [&](Queue& on, auto budget, auto input, auto output) {
                                  return stream::fft(on, {shape, FftDirection::inverse, {}, true, true},
                                                     reading(half, input), writing(shape, output), budget);
                                });
}

TEST_CASE("a GPU completes a real array's spectrum from its half, whole or in slabs") {
  Queue queue{Context{test::modest_gpu()}};
  const Shape shape = test::small_box().shape;
  const auto values = test::noise<float>(element_count(shape), 7);
  std::vector<test::Exact> expected = test::dft(values, shape, {2}, -1);
  for (test::Exact& value : expected) value = value.imag();
  const stream::FftJob job{.shape = shape, .options = {{-1}}, .part = stream::ComplexPart::imaginary};
  check_budgets<float, float>(queue, values, expected, [&](Queue& on, auto budget, auto input, auto output) {
    return stream::fft(on, job, reading(shape, input), writing(shape, output), budget);
  });
}

TEST_CASE("filters and power spectra use the whole box's wavenumbers in every slab") {
  Queue queue{Context{}};
  const PeriodicBox box = test::small_box();
  const auto values = test::noise<float>(element_count(box.shape), 3);
  for (const std::vector<double>& radii : {std::vector{3.}, {5., 0., 2.}}) {
    std::vector<test::Exact> expected;
    for (const double radius : radii) {
      for (const test::Exact& value : test::filtered(values, box, Window::tophat, radius))
        expected.push_back(value);
    }
    check_budgets<float, float>(
        queue, values, expected, [&](Queue& on, auto budget, auto input, auto output) {
          return stream::filter(on, {box}, Window::tophat, radii, reading(box.shape, input),
                                writing({std::ssize(expected)}, output), budget);
        });
  }

  const std::vector<double> edges{0.1, 0.33, 0.71, 1.3, 9};
  check_budgets<float, float>(
      queue, values, std::vector<float>{}, [&](Queue& on, auto budget, auto input, auto) {
        std::vector<PowerBin> bins;
        const stream::Usage usage =
            stream::power_spectrum(on, {box}, edges, reading(box.shape, input), bins, budget);
        test::check_bins(bins, values, box, edges, 2e-6);
        return usage;
      });
}

TEST_CASE("an array above the device's allocation limit is split") {
  Device device = test::native_device();
  device.max_buffer_bytes = 2000;
  Queue queue{Context{device}};
  const PeriodicBox box = test::small_box();
  const auto values = test::noise<float>(element_count(box.shape), 4);
  std::vector<float> output(values.size());
  const auto filter = [&](const PeriodicBox& of, const stream::Budget& budget) {
    return stream::filter(queue, {of}, Window::tophat, {4},
                          reading(of.shape, stream::from_memory<float>(values)),
                          writing(of.shape, stream::to_memory<float>(output)), {.budget = budget});
  };
  CHECK(filter(box, {}).scratch_file_bytes == 0);
  CHECK(test::relative_error(output, test::filtered(values, box, Window::tophat, 4)) < 1e-6);
  CHECK_THROWS_WITH(filter({{1080}, {1}}, {}), mentions("in one buffer"));
  CHECK_THROWS_WITH(filter(box, {5000, "/dev/null/folder"}), mentions("scratch file of 5040 bytes"));
}

TEST_CASE("convolution gives the same result in tiles, in every mode") {
  using Mode = ConvolutionMode;
  Queue queue{Context{}};
  const Shape shape{2, 61, 150};
  const Shape kernel_shape{4, 5};
  const auto kernel = test::noise<float>(20, 5);
  std::vector<float> positive = kernel;
  for (float& tap : positive) tap = std::abs(tap) + 1;
  auto values = test::noise<float>(element_count(shape), 6);
  values[0] = values[31 * 150 + 75] = NAN;
  const ConvolutionOptions options =
      GENERATE(ConvolutionOptions{}, ConvolutionOptions{.mode = Mode::full, .correlate = true},
               ConvolutionOptions{.mode = Mode::valid, .nan = NanTreatment::zero},
               ConvolutionOptions{.mode = Mode::circular, .correlate = true, .origin = {0, 4}},
               ConvolutionOptions{.nan = NanTreatment::interpolate, .normalize = true, .origin = {1, 2}});
  CAPTURE(options.mode, options.nan);

  Convolution<float> whole{queue, shape, positive, kernel_shape, options};
  const Array<float> expected{queue.context(), whole.output_shape()};
  whole(queue, queue.upload(values, shape), expected);
  const auto usages = check_budgets<float, float>(
      queue, values, queue.download(expected), [&](Queue& on, auto budget, auto input, auto output) {
        return stream::convolve<float>(on, positive, kernel_shape, options, reading(shape, input),
                                       writing(expected.shape(), output), budget);
      });
  CHECK(usages.front().blocks > 2);
}
