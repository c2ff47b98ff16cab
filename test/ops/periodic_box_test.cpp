#include "clkit/fft/fft.hpp"
#include "support/box_reference.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"

using namespace clkit;
using std::numbers::pi;

namespace {

constexpr std::array all_windows{Window::tophat, Window::sharp_k, Window::gaussian};

PeriodicBox random_box(std::mt19937& random) {
  PeriodicBox box;
  const int rank = 1 + static_cast<int>(random() % 3);
  for (int axis = 0; axis < rank; ++axis) {
    box.shape.push_back(1 + static_cast<Index>(random() % (rank == 1 ? 300 : axis + 1 == rank ? 40 : 9)));
    box.lengths.push_back(std::uniform_real_distribution{5., 50.}(random));
  }
  return box;
}

/// The half spectrum on the device, made without the device's transforms.
template <class T>
Array<std::complex<T>> upload_half(Queue& queue, const std::vector<test::Exact>& full, const Shape& shape,
                                   long double scale = 1) {
  std::vector<std::complex<T>> values;
  for (const test::Exact& mode : test::lower_half(full, shape, -1)) values.emplace_back(mode * scale);
  return queue.upload(values, half_spectrum_shape(shape));
}

/// Cuts a view in two along a random axis. One part may be the whole.
template <class T, class Visit>
void for_two_parts(const View<T>& view, std::mt19937& random, Visit visit) {
  const int axis = static_cast<int>(random() % view.rank());
  const auto cut = static_cast<Index>(random() % view.extent(axis));
  Shape corner(view.rank());
  if (cut > 0) visit(view.sliced(axis, 0, cut), corner);
  corner[axis] = cut;
  visit(view.sliced(axis, cut, view.extent(axis) - cut), corner);
}

template <class T>
void check_windows(Queue& queue, double tolerance) {
  std::mt19937 random{1};
  for (int trial = 0; trial < 45; ++trial) {
    const PeriodicBox box = random_box(random);
    const Window window = all_windows[trial % 3];
    const double radius = trial < 3 ? 0 : std::pow(10., std::uniform_real_distribution{-3., 1.5}(random));
    CAPTURE(box.shape, window, radius);
    const auto values = test::noise<std::complex<T>>(element_count(box.shape), trial);
    const std::vector<test::Exact> full(values.begin(), values.end());
    const auto spectrum = upload_half<T>(queue, full, box.shape);
    SpectrumWindow<T> multiply{queue, box, window};
    for_two_parts(spectrum, random, [&](const auto& part, const Shape& corner) {
      multiply(queue, radius, part, part, corner);
    });
    const auto expected = test::lower_half(test::windowed(full, box, window, radius), box.shape, -1);
    CHECK(test::relative_error(queue.download(spectrum), expected) < tolerance);
  }
}

template <class T>
void check_binning(Queue& queue, double tolerance) {
  std::mt19937 random{2};
  for (int trial = 0; trial < 30; ++trial) {
    const PeriodicBox box = random_box(random);
    // Squares of the outer two leave the range of float.
    const T unit = std::array<T, 3>{1e-25f, 1, 1e25f}[trial % 3];
    std::vector<T> field = test::noise<T>(element_count(box.shape), trial);
    for (T& value : field) value *= unit;
    const bool logarithmic = trial % 2 == 0;
    const auto edges = bin_edges(box, {trial < 4 ? 700 : trial, logarithmic ? 0.1 : 0, 9.87, logarithmic});
    CAPTURE(box.shape, trial);
    const auto spectrum =
        upload_half<T>(queue, test::dft(field, box.shape, {}, -1), box.shape, 1.L / field.size());
    PowerBinning<T> binning{queue, box, edges, spectrum.shape()};
    for_two_parts(spectrum, random,
                  [&](const auto& part, const Shape& corner) { binning.add(queue, part, corner); });
    test::check_bins(binning.take(queue), field, box, edges, tolerance);
  }
}

}  // namespace

TEST_CASE("windows multiply any block of a half spectrum") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  check_windows<float>(queue, 3e-7);
  if (queue.device().has_fp64) check_windows<double>(queue, 1e-15);
}

TEST_CASE("modes are binned from any blocks of a half spectrum, in any unit") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  check_binning<float>(queue, 1e-6);
  if (queue.device().has_fp64) check_binning<double>(queue, 3e-15);
}

TEST_CASE("a shell of modes on an edge falls into the bin above, and long sums keep their digits") {
  Queue queue{Context{GENERATE(test::native_device(), test::modest_gpu())}};
  constexpr Index n = 128;
  const PeriodicBox box{{n, n, n}, {300, 300, 300}};
  std::vector<double> edges;
  for (const int shell : {0, 3, 5, 13, 27, 111}) edges.push_back(shell * 2 * pi / 300);
  std::vector<Index> counts(edges.size() - 1);
  for (Index flat = 1; flat < n * n * n; ++flat) {
    Index square = 0;
    for (const Index bin : {flat / n / n, flat / n % n, flat % n})
      square += std::min(bin, n - bin) * std::min(bin, n - bin);
    ++counts[(square >= 9) + (square >= 25) + (square >= 169) + (square >= 729)];
  }
  const Shape half = half_spectrum_shape(box.shape);
  const auto mode = queue.upload(std::vector<std::complex<float>>{{0.1f, 0.3f}}, {1});
  PowerBinning<float> binning{queue, box, edges, half};
  binning.add(queue, mode.broadcast(half));
  const std::vector<PowerBin> bins = binning.take(queue);
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    CHECK(bins[bin].count == counts[bin]);
    CHECK(std::abs(bins[bin].power / (0.1 * box.volume()) - 1) < 3e-7);
  }
}

TEST_CASE("filters agree with the definition, for one radius and for many") {
  Queue queue{Context{}};
  const PeriodicBox box = test::small_box();
  const Window window = GENERATE(Window::tophat, Window::sharp_k, Window::gaussian);
  const auto values = test::noise<float>(element_count(box.shape), 3);
  const auto field = queue.upload(values, box.shape);
  const Array<float> output{queue.context(), box.shape};
  BoxFilterBank<float> bank{queue, box, window};
  bank.load(queue, field);
  for (const double radius : {0., 0.01, 2.7, 8.}) {
    CAPTURE(window, radius);
    const auto expected = test::filtered(values, box, window, radius);
    BoxFilter<float>{queue, box, window, radius}(queue, field, output);
    CHECK(test::relative_error(queue.download(output), expected) < 1e-6);
    bank(queue, radius, output);
    CHECK(test::relative_error(queue.download(output), expected) < 1e-6);
  }
}

TEST_CASE("the sharp edge is decided in float64") {
  Queue queue{Context{}};
  // Two modes lie 1e-9 apart, and the edge between them.
  const PeriodicBox box{test::small_box().shape, {20, 20 * (1 + 1e-9), 47}};
  const double radius = 20 * (1 + 5e-10) / (2 * 2 * pi * 0.413566994);
  const auto values = test::noise<float>(element_count(box.shape), 4);
  const Array<float> output{queue.context(), box.shape};
  BoxFilter<float>{queue, box, Window::sharp_k, radius}(queue, queue.upload(values, box.shape), output);
  CHECK(test::relative_error(queue.download(output), test::filtered(values, box, Window::sharp_k, radius)) <
        1e-6);
}

TEST_CASE("a value that is not finite spoils that field's results, and not the next one's") {
  Queue queue{Context{}};
  const PeriodicBox box = test::small_box();
  const std::vector<double> edges = bin_edges(box);
  BoxFilter<float> filter{queue, box, Window::gaussian, 3};
  PowerSpectrum<float> measure{queue, box, edges};
  const Array<float> output{queue.context(), box.shape};
  auto values = test::noise<float>(element_count(box.shape), 5);

  values[77] = GENERATE(NAN, INFINITY);
  const auto field = queue.upload(values, box.shape);
  filter(queue, field, output);
  CHECK(std::ranges::none_of(queue.download(output), [](float value) { return std::isfinite(value); }));
  CHECK(std::ranges::none_of(measure(queue, field),
                             [](const PowerBin& bin) { return std::isfinite(bin.power); }));

  values[77] = 1;
  queue.upload(values, field);
  filter(queue, field, output);
  CHECK(test::relative_error(queue.download(output), test::filtered(values, box, Window::gaussian, 3)) <
        1e-6);
  test::check_bins(measure(queue, field), values, box, edges, 2e-6);
}

TEST_CASE("default bins are one fundamental wide and reach Nyquist") {
  const std::vector<double> edges = bin_edges({{8, 8, 8}, {2 * pi, 2 * pi, 2 * pi}});
  CHECK(test::relative_error(edges, std::vector{0.5, 1.5, 2.5, 3.5, 4.5}) < 1e-15);
  CHECK(bin_edges({{1 << 24}, {1}}).size() == 1025);
}

TEST_CASE("bad boxes, radii and bins are refused") {
  Queue queue{Context{}};
  const auto filter = [&](const PeriodicBox& box, double radius) {
    BoxFilter<float>{queue, box, Window::tophat, radius};
  };
  CHECK_THROWS_WITH(filter({{4, 0}, {1, 1}}, 1), mentions("empty"));
  CHECK_THROWS_WITH(filter({{2, 2, 2, 2}, {1, 1, 1, 1}}, 1), mentions("one to three axes"));
  CHECK_THROWS_WITH(filter({{4, 4}, {1}}, 1), mentions("a length for each axis"));
  CHECK_THROWS_WITH(filter({{4}, {-1}}, 1), mentions("length"));
  CHECK_THROWS_WITH(filter({{4}, {1}}, -1), mentions("radius"));
  CHECK_THROWS_WITH((PowerSpectrum<float>{queue, {{4}, {1}}, {1, 3, 2}}), mentions("must rise"));
  CHECK_THROWS_WITH(bin_edges({{4}, {1}}, {.k_min = 0, .logarithmic = true}), mentions("k = 0"));
}
