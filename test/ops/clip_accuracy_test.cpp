#include <functional>

#include "clip_reference.hpp"
#include "support/device.hpp"

using namespace clkit;
using namespace clkit::test;

namespace {

const std::vector<std::optional<int>> every_axis{0, 1, std::nullopt};

/// The statistics of one short lane, which must not depend on how it is presented.
Statistics clip_lane(Queue& queue, std::vector<float> values, SigmaClipOptions options = {}) {
  values.resize(24, NAN);
  const Statistics whole = device_clip<float>(queue, {{24}, values, options})[0];
  options.axis = 0;
  const Statistics along = device_clip<float>(queue, {{24}, values, options})[0];
  CHECK(whole.count == along.count);
  CHECK((whole.count == 0
             ? std::isnan(whole.combined) && std::isnan(whole.std)
             : whole.combined == along.combined && std::abs(whole.std - along.std) <= four_ulp * along.std));
  return along;
}

/// Lanes that defeat plain float sums, as functions of the position in the lane.
template <class T>
std::vector<std::function<double(Index, std::mt19937&)>> hard_lanes() {
  constexpr double huge = std::is_same_v<T, float> ? 1e30 : 1e300;
  static constexpr double largest = std::numeric_limits<T>::max();
  constexpr double epsilon = std::numeric_limits<T>::epsilon();
  return {
      [](Index, auto& random) { return 1e4 + normal(random); },
      [](Index, auto& random) { return 60'000 + std::round(normal(random)); },
      [](Index, auto& random) { return 2 + normal(random); },
      [](Index i, auto& random) { return i % 3 == 0 ? 1e4 + normal(random) : NAN; },
      [](Index i, auto& random) { return 1e4 + (i % 4 == 0 ? 2.5 : 0) + normal(random); },
      [](Index, auto& random) { return huge * normal(random); },
      [](Index, auto& random) { return huge * (1 + 1e-4 * normal(random)); },
      [](Index, auto& random) { return normal(random) / huge; },
      [](Index, auto& random) { return (1 + 1e-4 * normal(random)) / huge; },
      [](Index, auto& random) { return largest * (2 * uniform(random) - 1); },
      [](Index i, auto& random) { return i < 2 ? largest : -largest * (1 - 1e-3 * uniform(random)); },
      [](Index, auto& random) { return 1 + epsilon * std::floor(3 * uniform(random)); },
      [](Index i, auto& random) { return i == 0 ? 1e10 : 100 + normal(random); },
      [](Index i, auto& random) { return i < 2 ? huge : uniform(random) / huge; },
      [](Index i, auto& random) { return i < 3 ? NAN : -5e6 + normal(random); },
      [](Index i, auto&) { return i == 7 ? 1 / huge : 0; },
      [](Index i, auto&) { return i == 0 ? NAN : 0.1; },
      [](Index i, auto&) { return i == 0 ? -1 : huge / 3; },
      [](Index, auto&) { return largest; },
      [](Index, auto&) { return 1 / huge; },
      [](Index, auto&) { return 0; },
      [](Index i, auto&) { return i % 2 == 0 ? NAN : INFINITY; },
  };
}

template <class T>
void check_hard_lanes(Queue& queue, Index length) {
  const auto lanes = hard_lanes<T>();
  const Index width = std::ssize(lanes);
  Index next = 0;
  const auto draw = [&](auto& random) {
    const Index element = next++;
    return lanes[element % width](element / width, random);
  };
  const std::vector<T> values = drawn<T>(length * width, 5, draw);
  const auto check = [&](const SigmaClipOptions& options) {
    check_clip<T>(queue, {{length, width}, values, options}, 4 * std::numeric_limits<T>::epsilon());
  };
  for (const int iterations : {0, 5}) check({.axis = 0, .iterations = iterations});
  check(robust(0));
  check({.axis = 0, .iterations = 0, .combine = Average::median});
  if (length == 31) check({.axis = 0, .weights = drawn<double>(length, 6, uniform)});
}

}  // namespace

TEST_CASE("values that span nine decades come out within 3e-7", "[clip]") {
  const auto draw = [](auto& random) {
    return uniform(random) < 0.01 ? NAN : std::exp(20 * std::pow(uniform(random), 2));
  };
  const std::vector<float> values = drawn<float>(1024 * 1024, 1, draw);
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    for (const auto axis : every_axis) {
      for (const int iterations : {0, 5}) {
        check_clip<float>(queue, {{1024, 1024}, values, {.axis = axis, .iterations = iterations}}, 3e-7);
      }
    }
  }
}

TEST_CASE("a small spread on a large offset keeps its digits", "[clip]") {
  const auto values = drawn<float>(1024 * 1024, 2, [](auto& random) { return 1e4 + normal(random); });
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    for (const auto axis : every_axis) check_clip<float>(queue, {{1024, 1024}, values, {.axis = axis}}, 3e-7);
  }
}

TEST_CASE("huge, tiny, constant and lopsided lanes are right, held or split", "[clip]") {
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    for (const Index length : {31, 1000, 70'001}) {
      check_hard_lanes<float>(queue, length);
      if (device.has_fp64 && sizeof(Wide) > sizeof(double)) check_hard_lanes<double>(queue, length);
    }
  }
}

TEST_CASE("a large uniform image has its mean and spread within 1e-6", "[clip][large]") {
  const Shape shape{6400, 9600};
  double sum = 0;
  double squares = 0;
  const auto values = drawn<float>(element_count(shape), 3, [&](auto& random) {
    const double value = std::ldexp(static_cast<double>(random() >> 8), -24);
    sum += value;
    squares += value * value;
    return value;
  });
  const double mean = sum / static_cast<double>(values.size());
  const double std = std::sqrt(squares / static_cast<double>(values.size()) - mean * mean);
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    const Array<float> results{queue.context(), {2}};
    SigmaClip<float>{queue, shape}(queue, {queue.upload(values, shape)}, {results[0], results[1]});
    const std::vector<float> actual = queue.download(results);
    CHECK(std::abs(actual[0] / mean - 1) < 1e-6);
    CHECK(std::abs(actual[1] / std - 1) < 1e-6);
  }
}

TEST_CASE("more than 2^31 values are counted exactly", "[clip][large]") {
  Queue queue{Context{}};
  std::vector<float> row(1 << 16, 3.F);
  row[5] = NAN;
  const Shape shape{32'771, std::ssize(row)};
  const Array<float> mean{queue.context(), {}};
  const Array<Index> count{queue.context(), {}};
  SigmaClip<float>{queue, shape, {.iterations = 0}}(queue, {queue.upload(row, {shape[1]}).broadcast(shape)},
                                                    {.combined = mean, .count = count});
  CHECK(queue.download(count)[0] == shape[0] * (shape[1] - 1));
  CHECK(queue.download(mean)[0] == 3);

  const Shape line{(Index{1} << 31) + 12'345};
  SigmaClip<float>{queue, line, {.axis = 0, .iterations = 0}}(queue, {mean.broadcast(line)},
                                                              {.count = count});
  CHECK(queue.download(count)[0] == line[0]);
}

TEST_CASE("the median of more than 2^32 values is exact", "[clip][.slow]") {
  Queue queue{Context{}};
  std::vector<float> row(1 << 16, 3.F);
  std::fill_n(row.begin(), 1000, 2.F);
  const Shape shape{70'000, std::ssize(row)};
  const Array<float> median{queue.context(), {}};
  SigmaClip<float>{queue, shape, {.iterations = 0, .combine = Average::median}}(
      queue, {queue.upload(row, {shape[1]}).broadcast(shape)}, {median});
  CHECK(queue.download(median)[0] == 3);
}

TEST_CASE("short lanes give the answers worked out by hand", "[clip]") {
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    std::vector<float> sevens(20, 7);
    sevens.push_back(8);
    const Statistics clipped = clip_lane(queue, sevens);
    CHECK((clipped.combined == 7 && clipped.std == 0 && clipped.count == 20));
    CHECK(clip_lane(queue, sevens, {.sigma_high = INFINITY}).count == 21);
    CHECK(clip_lane(queue, sevens, {.sigma_low = INFINITY}).count == 20);
    CHECK(clip_lane(queue, sevens, {.iterations = 0}).count == 21);
    CHECK(clip_lane(queue, sevens, {.dummies = {7}}).combined == 8);
    CHECK(clip_lane(queue, {7, 7, 7}).count == 3);
    CHECK(clip_lane(queue, {7, 7, 7}, {.sigma_low = 0, .sigma_high = 0}).count == 3);

    // Exactly on a bound.
    CHECK(clip_lane(queue, {0, 0, 0, 0, 0, 0, 0, 0, 0, 10}).count == 10);
    CHECK(clip_lane(queue, {1, 1, 3, 3}, {.sigma_low = 1, .sigma_high = 1}).count == 4);

    for (const Statistics& none : {clip_lane(queue, {NAN, -INFINITY}),
                                   clip_lane(queue, {0, 1}, {.sigma_low = 0.5, .sigma_high = 0.5})}) {
      CHECK((std::isnan(none.combined) && std::isnan(none.std) && none.count == 0));
    }
  }
}

TEST_CASE("median and MAD give the answers worked out by hand", "[clip]") {
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    SigmaClipOptions options = robust({});
    CHECK(clip_lane(queue, {100, 101, 99, 100, 5000}, options).combined == 100);
    CHECK(clip_lane(queue, {1, 1, 1, 1, 5}, options).count == 4);
    CHECK(clip_lane(queue, {7, 7, 7}, options).count == 3);
    CHECK(clip_lane(queue, {1, 1e6}, options).count == 2);
    CHECK(clip_lane(queue, {NAN, INFINITY}, options).count == 0);

    options.least_spread = 1;
    const Statistics ties = clip_lane(queue, {40, 40, 40, 40, 40, 41, 39, 45, 46}, options);
    CHECK((ties.count == 8 && ties.combined == 40.625));
    CHECK(clip_lane(queue, {40, 40, 40}, options).std == 0);

    // The second round's bounds would let the 3 back in.
    options = {.center = Average::median, .spread = Spread::mad, .combine = Average::median};
    const Statistics kept = clip_lane(queue, {3, 16, 16, 22, 23, 28}, options);
    CHECK((kept.count == 5 && kept.combined == 22));
    CHECK(clip_lane(queue, {-4, 1, -1, 2}, options).combined == 0);
    options.sigma_low = options.sigma_high = 0.5;
    CHECK(std::isnan(clip_lane(queue, {0, 1}, options).combined));
  }
}

TEST_CASE("a clipped value stays out when later bounds would admit it", "[clip]") {
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    // 30 goes early, though a later upper bound is 30.8.
    const Statistics result =
        clip_lane(queue, {2, 3, 6, 11, 12, 15, 26, 27, 30}, {.sigma_low = 1, .sigma_high = 1.5});
    CHECK((result.count == 2 && result.combined == 26.5));
  }
}
