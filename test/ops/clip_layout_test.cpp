#include <climits>

#include "clip_reference.hpp"
#include "ops/clip_tuning.hpp"
#include "support/device.hpp"

using namespace clkit;
using namespace clkit::test;

TEST_CASE("lanes of any length, along any axis of any view, match the reference", "[clip]") {
  const std::vector<std::pair<Shape, std::optional<int>>> cases{{{}, std::nullopt},
                                                                {{1}, 0},
                                                                {{2, 301}, 0},
                                                                {{301, 2}, 1},
                                                                {{3, 2, 5, 2, 7, 3}, 2},
                                                                {{29, 9, 11}, 0},
                                                                {{50, 30, 3}, -2},
                                                                {{72, 37}, 0},
                                                                {{73, 37}, 0},
                                                                {{37, 65}, 1},
                                                                {{37, 68}, 1},
                                                                {{5, 4097}, 1},
                                                                {{5, 4100}, 1},
                                                                {{2, 20'000}, 1},
                                                                {{4097, 18}, 0},
                                                                {{2, 40'001}, 1},
                                                                {{2, 80'003}, 1},
                                                                {{2, 80'003, 3}, 1},
                                                                {{3, 5, 1031}, std::nullopt},
                                                                {{3001, 2}, std::nullopt},
                                                                {{3, 2, 5, 2, 7}, std::nullopt}};
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    unsigned seed = 0;
    for (const auto& [shape, axis] : cases) {
      for (const Spacing spacing : {Spacing::dense, Spacing::padded, Spacing::shuffled}) {
        const SigmaClipOptions options{.axis = axis,
                                       .sigma_low = 1.7 + 0.7 * (seed % 4),
                                       .sigma_high = 2.6,
                                       .iterations = static_cast<int>(seed % 7),
                                       .dummies = {-30, -60, 0.1}};
        check_clip<float>(queue, {shape, spoiled(element_count(shape), ++seed), options, {}, spacing},
                          four_ulp);
      }
    }
  }
}

TEST_CASE("masked values are left out", "[clip]") {
  const Shape shape{45, 203};
  const Index size = element_count(shape);
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    for (const std::optional<int> axis : {std::optional{0}, {1}, {}}) {
      for (const Spacing spacing : {Spacing::dense, Spacing::shuffled}) {
        check_clip<float>(queue, {shape, spoiled(size, 1), {.axis = axis}, random_mask(size), spacing},
                          four_ulp);
      }
    }
  }
}

TEST_CASE("unlimited rounds stop when nothing more is clipped", "[clip]") {
  // Each round takes only the largest few values of a geometric series.
  std::vector<float> values = drawn<float>(1024, 4, uniform);
  for (int i = 0; i < 40; ++i) values[25 * i] = std::pow(8.F, static_cast<float>(i + 1));
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    for (const std::optional<int> axis : {std::optional{0}, {}}) {
      CHECK(device_clip<float>(queue, {{1024}, values, {.axis = axis, .iterations = INT_MAX}})[0].count ==
            984);
      check_clip<float>(queue, {{1024}, values, {.axis = axis, .iterations = 17}}, four_ulp);
    }
  }
}

TEST_CASE("an array may come in blocks", "[clip]") {
  const ClipCase<float> job{{90'000}, spoiled(90'000, 2), {.masked = true}, random_mask(90'000)};
  const Statistics expected = reference_clip(job)[0];
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    std::vector<SigmaClipInput<float>> blocks;
    Index first = 0;
    for (const Shape& shape : {Shape{1}, {0}, {7, 5001}, {54'992}}) {
      const Index last = first + element_count(shape);
      blocks.push_back(
          {queue.upload(std::vector(job.values.begin() + first, job.values.begin() + last), shape),
           queue.upload(std::vector(job.mask.begin() + first, job.mask.begin() + last), shape)});
      first = last;
    }
    const Array<float> results{queue.context(), {2}};
    const Array<Index> count{queue.context(), {}};
    SigmaClip<float> clip{queue, job.shape, job.options};
    for (int call = 0; call < 2; ++call) {
      clip.over_blocks(queue, blocks, {results[0], results[1], count});
      CHECK(queue.download(count)[0] == expected.count);
      CHECK(std::abs(queue.download(results)[0] / expected.combined - 1) < four_ulp);
      CHECK(std::abs(queue.download(results)[1] / expected.std - 1) < four_ulp);
      std::ranges::reverse(blocks);
    }
    blocks.pop_back();
    CHECK_THROWS_WITH(clip.over_blocks(queue, blocks, {results[0]}), mentions("the plan needs 90000"));
  }
}

TEST_CASE("a CPU cuts a small image for its median into no more counts than values", "[clip]") {
  Device cpu{.name = "processor", .kind = DeviceKind::cpu};
  cpu.vector_bytes = 64;
  cpu.compute_units = 16;
  const auto cut = [&](Index side) {
    return clip::choose_cut(cpu, {.length = side * side, .element_bytes = 4}, {}, true);
  };
  CHECK(cut(256).runs * cut(256).ways * 512 <= 256 * 256);
  CHECK(cut(4096).runs >= cpu.compute_units);
}

TEST_CASE("a pixel of a stack does not depend on the strip it is clipped in", "[clip]") {
  const Shape shape{30, 6, 50};
  for (const Device& device : both_shapes()) {
    Queue queue{Context{device}};
    const Array<float> stack = queue.upload(spoiled(element_count(shape), 3), shape);
    const Array<float> whole{queue.context(), {6, 50}};
    const Array<float> strips{queue.context(), {6, 50}};
    SigmaClip<float>{queue, shape, {.axis = 0}}(queue, {stack}, {.std = whole});
    SigmaClip<float> clip_row{queue, {30, 50}, {.axis = 0}};
    for (Index y = 0; y < 6; ++y) clip_row(queue, {stack.moved(1, 0)[y]}, {.std = strips[y]});
    CHECK(queue.download(whole) == queue.download(strips));
  }
}

TEST_CASE("sigma clipping names what is wrong with its arguments", "[clip]") {
  Queue queue{Context{}};
  CHECK_THROWS_WITH((SigmaClip<float>{queue, {3, 0}}), mentions("empty"));
  CHECK_THROWS_WITH((SigmaClip<float>{queue, {3}, {.axis = 1}}), mentions("axis 1 is out of range"));
  CHECK_THROWS_WITH((SigmaClip<float>{queue, {3}, {.sigma_low = -1}}), mentions("not -1"));
  CHECK_THROWS_WITH((SigmaClip<float>{queue, {3}, {.sigma_high = NAN}}), mentions("not nan"));
  CHECK_THROWS_WITH((SigmaClip<float>{queue, {3}, {.iterations = -2}}), mentions("iterations"));
  CHECK_THROWS_WITH((SigmaClip<float>{queue, {3}, {.least_spread = -1}}), mentions("least spread"));
  CHECK_THROWS_WITH((SigmaClip<float>{queue, {2}, {.scales = {1, 2}}}), mentions("scales need an axis"));
  const auto plan_pair = [&](SigmaClipOptions options) {
    options.axis = 0;
    return SigmaClip<float>{queue, {2}, options};
  };
  CHECK_THROWS_WITH(plan_pair({.scales = {1, 0}}), mentions("a scale must be finite and not 0"));
  CHECK_THROWS_WITH(plan_pair({.scales = {1, 1e300}}), mentions("not 1e+300"));
  CHECK_THROWS_WITH(plan_pair({.weights = {1, 2, 3}}), mentions("length 2, but there are 3 weights"));
  CHECK_THROWS_WITH(plan_pair({.weights = {1, -2}}), mentions("not -2"));
  CHECK_THROWS_WITH(plan_pair({.weights = {0, 0}}), mentions("all weights are 0"));
  CHECK_THROWS_WITH(plan_pair({.weights = {1, 1e-30}}), mentions("times apart"));
  CHECK_THROWS_WITH(plan_pair({.combine = Average::median, .weights = {1, 2}}), mentions("not to a median"));

  const Array<float> image{queue.context(), {3, 4}};
  const Array<float> column{queue.context(), {3}};
  const Array<std::uint8_t> mask{queue.context(), {3, 4}};
  SigmaClip<float> clip{queue, image.shape(), {.axis = 0}};
  CHECK_THROWS_WITH(clip(queue, {column}, {}), mentions("the input has shape (3,)"));
  CHECK_THROWS_WITH(clip(queue, {image}, {.std = column}), mentions("standard deviation has shape (3,)"));
  CHECK_THROWS_WITH(clip(queue, {image}, {image[0]}), mentions("overlap"));
  CHECK_THROWS_WITH(clip(queue, {image, mask}, {}), mentions("`masked`"));
  CHECK_THROWS_WITH(clip.over_blocks(queue, {{image}}, {}), mentions("without an axis"));
  SigmaClip<float> masked{queue, image.shape(), {.axis = 0, .masked = true}};
  CHECK_THROWS_WITH(masked(queue, {image}, {}), mentions("the mask is missing"));
}
