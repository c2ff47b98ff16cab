#include "clkit/signal/propagation.hpp"

#include "support/device.hpp"
#include "support/dft.hpp"
#include "support/numbers.hpp"
#include "support/scattered.hpp"

using namespace clkit;
using namespace std::complex_literals;
using test::Exact;

namespace {

using Field = std::vector<std::complex<double>>;
constexpr double pi = std::numbers::pi;
constexpr Index samples = 512;
constexpr double dt = 40.0 / samples;

/// Over a width of 40 around t = 0.
Field sampled(const std::function<std::complex<double>(double)>& pulse, Index count = samples) {
  Field field(count);
  for (Index n = 0; n < count; ++n)
    field[n] = pulse(40 * static_cast<double>(n) / static_cast<double>(count) - 20);
  return field;
}

Field sech(std::complex<double> height, Index count = samples) {
  return sampled([=](double t) { return height / std::cosh(t); }, count);
}

template <class T>
Field propagated(Queue& queue, const Field& field, const PropagationOptions& options, Index steps,
                 Index pulses = 1) {
  const Shape shape{pulses, std::ssize(field) / pulses};
  const auto array = queue.upload(std::vector<std::complex<T>>(field.begin(), field.end()), shape);
  Propagation<T>{queue, shape, options}(queue, array, steps);
  const auto result = queue.download(array);
  return {result.begin(), result.end()};
}

double largest_error(const Field& actual, const Field& expected) {
  double largest = 0;
  for (std::size_t n = 0; n < actual.size(); ++n) {
    if (const double error = std::abs(actual[n] - expected[n]); !(error <= largest)) largest = error;
  }
  return largest;
}

/// The method in plain words, for a sampled beta and an alpha for each bin. Appends to `history`.
std::vector<Exact> reference(std::vector<Exact> u, const PropagationOptions& options, Index steps,
                             std::vector<double>& history) {
  const Shape shape{std::ssize(u)};
  const auto half_step = [&](const std::vector<Exact>& field) {
    std::vector<Exact> spectrum = test::dft(field, -1);
    for (std::size_t k = 0; k < u.size(); ++k)
      spectrum[k] *= std::exp(-Exact(options.alpha[k] / 2, options.sampled_beta[k]) * (options.dz / 2.L));
    return test::dft(spectrum, shape, {}, 1);
  };
  long double energy = 0;
  for (const Exact value : u) energy += std::norm(value);
  for (Index step = 0; step < steps; ++step) {
    const std::vector<Exact> half = half_step(u);
    std::vector<Exact> v = u;
    for (long double change = energy; change > options.tolerance * energy;) {
      std::vector<Exact> next = half;
      for (std::size_t n = 0; n < u.size(); ++n)
        next[n] *= std::polar(1.L, -options.gamma * options.dz / 2 * (std::norm(u[n]) + std::norm(v[n])));
      next = half_step(next);
      change = 0;
      for (std::size_t n = 0; n < u.size(); ++n) change += std::norm(next[n] - v[n]);
      v = next;
    }
    u = v;
    for (const Exact value : u) history.push_back(static_cast<double>(std::norm(value)));
  }
  return u;
}

/// Pulses from 0 to strong, whose steps take different and changing numbers of iterations.
template <class T>
void check_batch(Queue& queue, Index length, test::Spacing spacing, double limit) {
  CAPTURE(queue.device().vector_bytes, length, spacing);
  constexpr Index steps = 8;
  PropagationOptions options{.dz = 0.1,
                             .sampled_beta = test::noise<double>(length, 1),
                             .alpha = test::noise<double>(length, 2),
                             .gamma = 0.7,
                             .max_iterations = 30};
  for (double& alpha : options.alpha) alpha += 5;
  std::vector<std::complex<T>> input;
  std::vector<Exact> expected;
  std::vector<double> expected_history;
  for (const double strength : {0.0, 1e-3, 0.3, 1.5}) {
    auto pulse = test::noise<std::complex<T>>(length, 3);
    for (auto& value : pulse) input.push_back(value *= static_cast<T>(strength));
    std::ranges::copy(reference({pulse.begin(), pulse.end()}, options, steps, expected_history),
                      std::back_inserter(expected));
  }
  const auto field = queue.upload(input, {2, 2, length});
  const test::Scattered<T> history{queue, {2, 2, steps, length}, spacing};
  Propagation<T> plan{queue, field.shape(), options};
  plan(queue, field, steps, history.view);
  const auto result = queue.download(field);
  CHECK(test::relative_error(result, expected) < limit);
  CHECK(test::relative_error(history.read(queue), expected_history) < limit);

  const Array<std::complex<T>> columns{queue.context(), {length, 2, 2}};
  const auto strided = columns.moved(0, -1);
  queue.upload(input, strided);
  plan(queue, strided, 3);
  plan.resume(queue, strided, steps - 3);
  CHECK(queue.download(strided) == result);
}

}  // namespace

TEST_CASE("each pulse of a batch follows the method, and can be resumed") {
  Queue queue{Context{GENERATE(from_range(test::both_shapes()))}};
  check_batch<float>(queue, samples, test::Spacing::dense, 5e-6);
}

TEST_CASE("a prime length, and one that fills no vector or work-group") {
  Queue queue{Context{test::native_device()}};
  check_batch<float>(queue, 251, test::Spacing::shuffled, 5e-6);
  check_batch<float>(queue, 21, test::Spacing::padded, 5e-6);
}

TEST_CASE("the solutions in closed form") {
  Queue queue{Context{test::native_device()}};
  if (test::skips_double(queue)) return;
  const auto soliton = [&](double height, Index steps) {
    const double dz = pi / 2 / static_cast<double>(steps);
    const Field result = propagated<double>(
        queue, sech(height),
        {.dt = dt, .dz = dz, .beta = {0, 0, -1}, .gamma = 1, .tolerance = 1e-24, .max_iterations = 50},
        steps);
    return largest_error(result, sech(std::polar(height, -pi / 4)));
  };
  const Field gaussian = sampled([](double t) { return std::exp(-t * t / 2); });

  SECTION("the method, to rounding") { check_batch<double>(queue, samples, test::Spacing::dense, 1e-14); }
  SECTION("a soliton's error is of second order") {
    CHECK(std::abs(soliton(1, 50) - 8.4e-5) < 0.05e-5);
    CHECK(std::abs(soliton(1, 100) - 2.1e-5) < 0.05e-5);
    CHECK(std::abs(soliton(1, 200) - 5.3e-6) < 0.05e-6);
  }
  SECTION("a soliton of order 2 recurs") {
    const double fine = soliton(2, 400);
    CHECK(fine < 2e-3);
    CHECK(std::abs(std::log2(soliton(2, 200) / fine) - 2) < 0.05);
  }
  SECTION("dispersion alone is exact in any step") {
    const std::complex<double> q = 1.0 - 0.5i * 3.0;
    const Field expected = sampled([&](double t) {
      return std::exp(-0.2 * 3 / 2 - 0.4i * 3.0 - std::pow(t - 0.7 * 3, 2) / (2.0 * q)) / std::sqrt(q);
    });
    const Field result = propagated<double>(
        queue, gaussian, {.dt = dt, .dz = 1.5, .beta = {0.4, 0.7, -0.5}, .alpha = {0.2}}, 2);
    CHECK(largest_error(result, expected) < 1e-13);
  }
  SECTION("without dispersion only the phase is modulated") {
    const Field expected = sampled([&](double t) {
      return std::exp(-t * t / 2 - 0.3 / 2 - 2i * std::exp(-t * t) * (1 - std::exp(-0.3)) / 0.3);
    });
    const Field result = propagated<double>(
        queue, gaussian, {.dt = dt, .dz = 0.002, .alpha = {0.3}, .gamma = 2, .tolerance = 1e-20}, 500);
    CHECK(largest_error(result, expected) < 1e-7);
  }
  SECTION("energy decays as the loss says, or grows") {
    const double alpha = GENERATE(0.5, -0.5);
    const Field result = propagated<double>(
        queue, sech(1.5), {.dt = dt, .dz = 0.02, .beta = {0, 0, -1, 0.1}, .alpha = {alpha}, .gamma = 1}, 50);
    double energy = 0;
    for (const auto value : result) energy += std::norm(value) * dt;
    CHECK(std::abs(energy / (2 * 1.5 * 1.5) - std::exp(-alpha)) < 1e-12);
  }
}

TEST_CASE("a pulse too long for two passes takes four") {
  Device device = test::native_device();
  device.local_memory_bytes = 8 << 10;
  Queue queue{Context{device}};
  constexpr Index length = Index{1} << 21;
  const Field input = test::noise<std::complex<double>>(length, 4);
  Field delayed = input;
  std::rotate(delayed.begin(), delayed.end() - 1234, delayed.end());
  CHECK(test::relative_error(propagated<float>(queue, input, {.dz = 1234, .beta = {0, 1}}, 1), delayed) <
        2e-6);
}

TEST_CASE("a step that fails is named, with its pulse") {
  Queue queue{Context{GENERATE(from_range(test::both_shapes()))}};
  Field pulses = sech(1e-3);
  std::ranges::copy(sech(0.1), std::back_inserter(pulses));
  PropagationOptions options{.dt = dt, .dz = 0.01, .gamma = 1, .max_iterations = 1};
  // The first iteration turns the phase by dz |u|^2, which is within the tolerance.
  CHECK_NOTHROW(propagated<float>(queue, pulses, options, 5, 2));

  // With gain, a faint pulse's error is expm1(-alpha dz / 2)^2 times the growth of its energy so far.
  options.alpha = {-0.4};
  const auto first_failure = static_cast<int>(std::log(1e-5 / std::pow(std::expm1(0.002), 2)) / 0.004) + 2;
  CHECK_THROWS_WITH(propagated<float>(queue, sech(1e-3), options, 1000),
                    mentions("step " + std::to_string(first_failure) + " did not converge in 1 iteration"));

  pulses.back() = NAN;
  try {
    propagated<float>(queue, pulses, {}, 5, 2);
    FAIL("NaN was propagated");
  } catch (const PropagationError& error) {
    CHECK(error.pulse == 1);
    CHECK_THAT(error.what(), mentions("holds NaN"));
  }
  CHECK_THROWS_WITH(propagated<float>(queue, sech(1), {.alpha = {-30}}, 9), mentions("overflowed in step 3"));
}

TEST_CASE("options that do not suit the pulse are refused by cause") {
  Queue queue{Context{test::native_device()}};
  const auto plan = [&](const PropagationOptions& options) {
    return Propagation<float>{queue, {3}, options};
  };
  CHECK_THROWS_WITH(plan({.dt = 0}), mentions("dt must be positive"));
  CHECK_THROWS_WITH(plan({.alpha = {1, 2}}), mentions("alpha has 2 values"));
  CHECK_THROWS_WITH(plan({.sampled_beta = {1}}), mentions("has 1 values, but a pulse has 3 bins"));
  CHECK_THROWS_WITH(plan({.beta = {1}, .sampled_beta = {1, 2, 3}}), mentions("both"));
  CHECK_THROWS_WITH(plan({.beta = {NAN}}), mentions("beta must be finite"));
  CHECK_THROWS_WITH(plan({.max_iterations = 0}), mentions("at least 1 iteration"));
}
