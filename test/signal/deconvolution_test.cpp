#include "clkit/signal/deconvolution.hpp"

#include "support/device.hpp"
#include "support/numbers.hpp"

namespace clkit::test {
namespace {

constexpr Index height = 30;
constexpr Index width = 37;
constexpr Index side = 18;

/// Calls `visit` for each pair of an output and an input pixel, with the tap between them.
template <class Visit>
void for_each_tap(Visit visit) {
  for (Index out = 0; out < height * width; ++out) {
    for (Index tap = 0; tap < side * side; ++tap) {
      const Index y = out / width - tap / side + side / 2;
      const Index x = out % width - tap % side + side / 2;
      if (y >= 0 && y < height && x >= 0 && x < width) visit(out, y * width + x, tap);
    }
  }
}

template <class T>
double lucy_error(Queue& queue, bool has_gap = false) {
  std::vector<T> data = noise<T>(height * width, 1);
  std::vector<T> psf = noise<T>(side * side, 2);
  for (T& value : data) value = std::exp(value);
  for (T& value : psf) value *= value;
  std::vector<double> whole(data.size());
  std::vector<double> seen(data.size());
  if (has_gap) data[100] = NAN;
  for_each_tap([&](Index out, Index in, Index tap) {
    whole[in] += psf[tap];
    seen[in] += std::isnan(data[out]) ? 0 : psf[tap];
  });
  std::vector<double> expected(data.size(), 1);
  for (int iteration = 0; iteration < 4; ++iteration) {
    std::vector<double> blurred(data.size());
    std::vector<double> correction(data.size());
    for_each_tap([&](Index out, Index in, Index tap) { blurred[out] += psf[tap] * expected[in]; });
    for_each_tap([&](Index out, Index in, Index tap) {
      correction[in] += psf[tap] * std::fmax(data[out] / blurred[out], 0);
    });
    for (std::size_t i = 0; i < data.size(); ++i) expected[i] *= correction[i] * whole[i] / seen[i];
  }
  if (has_gap) expected[100] = NAN;

  const Array<T> transposed{queue.context(), {width, height}};
  RichardsonLucy<T> solve{queue, {height, width}, psf, {side, side}, {.iterations = 4}};
  solve(queue, queue.upload(data, {height, width}), transposed.moved(0, 1));
  return relative_error(queue.download(transposed.moved(0, 1)), expected);
}

TEST_CASE("Richardson-Lucy matches its definition in a GPU's shape, and in double") {
  Queue gpu{Context{modest_gpu()}};
  CHECK(lucy_error<float>(gpu) < 2e-6);
  CHECK(lucy_error<float>(gpu, true) < 2e-6);
  Queue queue{Context{}};
  if (!skips_double(queue)) CHECK(lucy_error<double>(queue) < 1e-14);
}

TEST_CASE("deconvolution refuses what cannot work") {
  Queue queue{Context{}};
  const auto lucy = [&](const std::vector<float>& psf, int iterations) {
    RichardsonLucy<float>{queue, {8}, psf, {2}, {.iterations = iterations}};
  };
  CHECK_THROWS_WITH(lucy({2, -1}, 1), mentions("negative"));
  CHECK_THROWS_WITH(lucy({1, 1}, 0), mentions("iteration"));
  const std::vector<float> psf{1, 1};
  CHECK_THROWS_WITH((LeastSquaresDeconvolution<float>{queue, {8}, psf, {2}, {.weight = -1}}),
                    mentions("weight"));
}

}  // namespace
}  // namespace clkit::test
