#include "clip_reference.hpp"
#include "support/device.hpp"

using namespace clkit;
using namespace clkit::test;

namespace {

using Cases = std::vector<std::pair<Shape, std::optional<int>>>;

/// One of the eight choices of centre, spread and combination.
SigmaClipOptions rule_number(unsigned number, std::optional<int> axis) {
  return {.axis = axis,
          .sigma_low = 1.9 + 0.7 * (number % 3),
          .sigma_high = 2.6,
          .iterations = static_cast<int>(1 + number % 5),
          .center = number & 1 ? Average::median : Average::mean,
          .spread = number & 2 ? Spread::mad : Spread::std,
          .least_spread = number % 3 == 0 ? 2.1 : 0,
          .combine = number & 4 ? Average::median : Average::mean,
          .dummies = {-30, -60, 0.1}};
}

void check_rules(const Device& device, const Cases& cases, const std::vector<unsigned>& rules) {
  Queue queue{Context{device}};
  unsigned seed = 0;
  for (const auto& [shape, axis] : cases) {
    for (const unsigned rule : rules) {
      const Spacing spacing = ++seed % 3 == 0 ? Spacing::shuffled : Spacing::dense;
      check_clip<float>(queue,
                        {shape, spoiled(element_count(shape), seed), rule_number(rule, axis), {}, spacing},
                        four_ulp);
    }
  }
}

const std::vector<unsigned> every_rule{0, 1, 2, 3, 4, 5, 6, 7};

}  // namespace

TEST_CASE("every centre, spread and combination matches the reference", "[clip]") {
  for (const Device& device : both_shapes()) {
    check_rules(device,
                {{{29, 9, 11}, 0}, {{1000, 19}, 0}, {{2, 20'001, 3}, 1}, {{3, 5, 1031}, std::nullopt}},
                every_rule);
  }
}

TEST_CASE("median and MAD are right for lanes of any length", "[clip]") {
  Cases cases{{{}, std::nullopt}, {{37, 31}, 1}, {{3, 600}, 1}, {{3, 9000}, 1}, {{7169, 17}, 0}};
  for (const Index frames : {1, 2, 3, 8, 32, 513, 3000}) cases.push_back({{frames, 35}, 0});
  for (const Device& device : both_shapes()) check_rules(device, cases, {3, 7});
}

TEST_CASE("every rule is right for every size class and small groups", "[clip][.slow]") {
  Cases cases;
  for (const Index length : {9, 17, 33, 41, 56, 64, 65, 129, 257, 1025, 4096, 4097, 7168, 8192, 8193}) {
    cases.push_back({{length, 67}, 0});
    cases.push_back({{5, length}, 1});
  }
  check_rules(native_device(), cases, every_rule);
  for (const int group_size : {1, 3, 64}) {
    Device device = modest_gpu();
    device.max_group_size = group_size;
    check_rules(device, {{{30, 67}, 0}, {{700, 9}, 0}, {{9001}, std::nullopt}}, every_rule);
  }
}

TEST_CASE("integers with many ties keep the values near the median", "[clip]") {
  const auto counts = drawn<float>(31 * 500, 1, [](auto& random) {
    return std::round(200 + 0.4 * normal(random) + (uniform(random) < 0.02 ? 50 : 0));
  });
  const Index quiet = std::ranges::count_if(counts, [](float count) { return count < 205; });
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    for (const std::optional<int> axis : {std::optional{0}, {}}) {
      ClipCase<float> job{{31, 500}, counts, robust(axis)};
      check_clip(queue, job, four_ulp);
      job.options.least_spread = 1;
      Index kept = 0;
      for (const Statistics& lane : device_clip(queue, job)) kept += lane.count;
      CHECK(kept == quiet);
    }
  }
}

TEST_CASE("weights, scales, masks and dummies work together", "[clip]") {
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    for (const Shape& shape : {Shape{30, 7, 13}, {80'001, 2}}) {
      const Index size = element_count(shape);
      for (const unsigned rule : {0, 3}) {
        SigmaClipOptions options = rule_number(rule, 0);
        options.scales = drawn<double>(shape[0], 1, [](auto& random) { return 2 + 0.1 * uniform(random); });
        options.weights = drawn<double>(shape[0], 2, [](auto& random) { return 1e40 * (random() % 8); });
        check_clip<float>(queue, {shape, spoiled(size, rule), options, random_mask(size), Spacing::padded},
                          four_ulp);
      }
    }
  }
}

TEST_CASE("the weight of a clipped or missing sample leaves the divisor", "[clip]") {
  Queue queue{Context{}};
  SigmaClipOptions options = robust(0);
  options.weights = {1, 3, 4, 50, 70};
  const Statistics pixel = device_clip<float>(queue, {{5}, {100, 102, 101, 5000, NAN}, options})[0];
  CHECK(pixel.count == 3);
  CHECK(pixel.combined == (100 + 3 * 102 + 4 * 101) / 8.);
}

TEST_CASE("one flat at three exposures, scaled by its medians, has no spread", "[clip]") {
  const Index pixels = 40 * 50;
  const auto flat = drawn<float>(pixels, 1, [](auto& random) { return 1000 + 30 * normal(random); });
  std::vector<float> frames;
  for (const float exposure : {1.F, 2.F, 4.F}) {
    for (const float value : flat) frames.push_back(exposure * value);
  }
  Queue queue{Context{}};
  const auto medians = device_clip<float>(
      queue, {{3, pixels}, frames, {.axis = 1, .iterations = 0, .combine = Average::median}});
  SigmaClipOptions options = robust(0);
  for (const Statistics& frame : medians)
    options.scales.push_back(static_cast<double>(medians[0].combined / frame.combined));
  const auto stack = device_clip<float>(queue, {{3, pixels}, frames, options});
  CHECK(std::ranges::equal(stack, flat, {}, &Statistics::combined));
  CHECK(
      std::ranges::all_of(stack, [](const Statistics& pixel) { return pixel.std == 0 && pixel.count == 3; }));
}
