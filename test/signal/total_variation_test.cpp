#include "clkit/signal/total_variation.hpp"

#include <numeric>

#include "support/device.hpp"
#include "support/numbers.hpp"
#include "support/scattered.hpp"

using namespace clkit;
using test::Scattered;
using test::Spacing;

namespace {

struct Iterate {
  std::vector<double> u;
  int number;
  double gap;  ///< The duality gap, which is at least half the squared distance from the minimiser.
};

/// Chambolle's iteration on one plane, a step at a time.
Iterate by_definition(const std::vector<double>& f, const Shape& shape,
                      const TotalVariationOptions& options) {
  const std::vector<Index> strides = Layout::row_major(shape).strides;
  const std::size_t rank = shape.size();
  const double tau = 0.5 / static_cast<double>(rank);
  const auto has_next = [&](Index i, std::size_t a) { return i / strides[a] % shape[a] < shape[a] - 1; };
  std::vector<double> p(f.size() * rank);
  double initial = 0;
  double latest = 0;
  for (int k = 0;; ++k) {
    Iterate now{f, k + 1, 0};
    for (Index i = 0; i < std::ssize(f); ++i) {
      for (std::size_t a = 0; a < rank; ++a) {
        if (!has_next(i, a)) continue;
        now.u[i] -= p[i * rank + a];
        now.u[i + strides[a]] += p[i * rank + a];
      }
    }
    double energy = 0;
    for (Index i = 0; i < std::ssize(f); ++i) {
      std::array<double, 3> g{};
      for (std::size_t a = 0; a < rank; ++a) g[a] = has_next(i, a) ? now.u[i + strides[a]] - now.u[i] : 0;
      const double length = std::sqrt(g[0] * g[0] + g[1] * g[1] + g[2] * g[2]);
      energy += (now.u[i] - f[i]) * (now.u[i] - f[i]) + options.weight * length;
      now.gap += options.weight * length;
      for (std::size_t a = 0; a < rank; ++a) {
        now.gap += g[a] * p[i * rank + a];
        p[i * rank + a] = (p[i * rank + a] - tau * g[a]) / (1 + tau / options.weight * length);
      }
    }
    if (k == 0) initial = energy;
    if (k + 1 == options.iterations || (k > 0 && std::abs(latest - energy) < options.tolerance * initial))
      return now;
    latest = energy;
  }
}

template <class T>
std::vector<T> denoised(Queue& queue, const std::vector<T>& values, const Shape& shape,
                        const TotalVariationOptions& options) {
  const Array<T> array = queue.upload(values, shape);
  TotalVariation<T> plan{queue, shape, options};
  plan(queue, array, array);
  plan.iterations(queue);
  return queue.download(array);
}

/// Each plane has noise of another strength, and so stops at another step.
template <class T>
void check_case(Queue& queue, const Shape& shape, const TotalVariationOptions& options, Spacing spacing) {
  const Shape plane(shape.end() - std::min<Index>(options.rank, std::ssize(shape)), shape.end());
  const Index size = element_count(plane);
  std::vector<T> values = test::noise<T>(element_count(shape), 3);
  std::vector<double> expected;
  std::vector<int> numbers;
  for (auto first = values.begin(); first != values.end(); first += size) {
    for (T& value : std::span(first, size)) value *= static_cast<T>(numbers.size() + 1) / 8;
    const Iterate last = by_definition({first, first + size}, plane, options);
    expected.insert(expected.end(), last.u.begin(), last.u.end());
    numbers.push_back(last.number);
  }
  const Scattered<T> input{queue, shape, spacing, values};
  const Scattered<T> output{queue, shape, spacing};
  TotalVariation<T> plan{queue, shape, options};
  CAPTURE(to_string(shape), options.iterations, options.tolerance, queue.device().vector_bytes);
  for (int call = 0; call < 2; ++call) {
    plan(queue, input.view, output.view);
    CHECK(plan.iterations(queue) == numbers);
    CHECK(test::relative_error(output.read(queue), expected) < 16 * std::numeric_limits<T>::epsilon());
  }
}

template <class T>
void check_images(const Device& device) {
  Queue queue{Context{device}};
  int iterations = 0;
  for (const Shape& shape : std::vector<Shape>{{1, 1},
                                               {1, 9},
                                               {9, 1},
                                               {700},
                                               {3, 5, 129},
                                               {37, 1030},
                                               {300, 17},
                                               {21, 512},
                                               {2, 2, 3, 20, 33},
                                               {19, 249}}) {
    ++iterations;
    const auto spacing = static_cast<Spacing>(iterations % 3);
    check_case<T>(queue, shape, {.weight = 0.2, .tolerance = 0, .iterations = iterations}, spacing);
    check_case<T>(queue, shape, {.tolerance = 1e-3}, spacing);
  }
  check_case<T>(queue, {6, 20, 20}, {.tolerance = 1e-3, .iterations = 11}, Spacing::dense);
}

}  // namespace

TEST_CASE("total variation gives Chambolle's iterates, and each plane stops by itself", "[denoise]") {
  for (const Device& device : test::both_shapes()) check_images<float>(device);
  if (!test::skips_double(Queue{Context{}})) check_images<double>(test::native_device());
  Device narrow = test::modest_gpu();
  narrow.max_group_size = 3;
  check_images<float>(narrow);
}

TEST_CASE("so it does in volumes", "[denoise]") {
  for (const Device& device : test::both_shapes()) {
    Queue queue{Context{device}};
    check_case<float>(queue, {1, 1, 5}, {.tolerance = 0, .iterations = 3, .rank = 3}, Spacing::dense);
    check_case<float>(queue, {3, 35, 530}, {.tolerance = 0, .iterations = 6, .rank = 3}, Spacing::padded);
    check_case<float>(queue, {3, 13, 30, 7}, {.tolerance = 1e-3, .rank = 3}, Spacing::shuffled);
  }
}

TEST_CASE("total variation approaches its minimiser", "[denoise]") {
  Queue queue{Context{}};
  std::vector<float> step(8, 1);
  std::fill_n(step.begin(), 3, 0);
  const std::vector<float> levelled =
      denoised(queue, step, {8}, {.weight = 0.3, .tolerance = 0, .iterations = 900});
  for (int n = 0; n < 8; ++n) CHECK(std::abs(levelled[n] - (n < 3 ? 0.3 / 3 : 1 - 0.3 / 5)) < 1e-5);

  const std::vector<float> f = test::noise<float>(12 * 15, 4);
  const TotalVariationOptions options{.weight = 0.5, .tolerance = 0, .iterations = 300};
  const std::vector<float> u = denoised(queue, f, {12, 15}, options);
  const auto after = [&](int iterations) {
    return by_definition({f.begin(), f.end()}, {12, 15},
                         {.weight = 0.5, .tolerance = 0, .iterations = iterations});
  };
  const Iterate limit = after(20000);
  double square = 0;
  for (std::size_t i = 0; i < u.size(); ++i) square += std::pow(u[i] - limit.u[i], 2);
  CHECK(limit.gap < 1e-3);
  CHECK(square / 2 <= after(300).gap);
  CHECK(std::abs(std::accumulate(u.begin(), u.end(), 0.) - std::accumulate(f.begin(), f.end(), 0.)) < 1e-5);
}

TEST_CASE("total variation keeps what it should, in any unit", "[denoise]") {
  Queue queue{Context{}};
  const Shape shape{12, 15};
  const std::vector<float> f = test::noise<float>(12 * 15, 4);
  CHECK(denoised(queue, f, shape, {.weight = 0}) == f);
  CHECK(denoised(queue, std::vector<float>(f.size(), -7), shape, {}) == std::vector<float>(f.size(), -7));
  for (const int exponent : {-90, 90}) {
    const auto scaled = [&](std::vector<float> values) {
      for (float& value : values) value = std::ldexp(value, exponent);
      return values;
    };
    CHECK(denoised(queue, scaled(f), shape, {.weight = std::ldexp(0.1, exponent), .iterations = 1000000}) ==
          scaled(denoised(queue, f, shape, {})));
  }
}

TEST_CASE("total variation names what is wrong", "[denoise]") {
  Queue queue{Context{}};
  const std::vector<float> one{1};
  CHECK_THROWS_WITH(denoised(queue, one, {1}, {.weight = -1}), mentions("weight must be"));
  CHECK_THROWS_WITH(denoised(queue, one, {1}, {.weight = 1e-60}), mentions("out of range"));
  CHECK_THROWS_WITH(denoised(queue, one, {1}, {.tolerance = NAN}), mentions("tolerance"));
  CHECK_THROWS_WITH(denoised(queue, one, {1}, {.iterations = 0}), mentions("iterations"));
  CHECK_THROWS_WITH(denoised<float>(queue, {1, -3e38F}, {2}, {}), mentions("too large for a weight"));
  for (const float bad : {NAN, INFINITY})
    CHECK_THROWS_WITH(denoised<float>(queue, {1, 2, bad}, {3}, {.weight = 0}), mentions("not finite"));
}
