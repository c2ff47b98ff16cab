#include <numeric>
#include <random>

#include "support/catch.hpp"
#include "support/device.hpp"

using namespace clkit;

namespace {

/// Each element's position in the buffer, in row-major order.
std::vector<int> positions(const Layout& layout) {
  std::vector<int> result;
  for (Index flat = 0; flat < layout.size(); ++flat) {
    Index position = layout.offset;
    Index rest = flat;
    for (int axis = layout.rank() - 1; axis >= 0; rest /= layout.shape[axis--]) {
      position += rest % layout.shape[axis] * layout.strides[axis];
    }
    result.push_back(static_cast<int>(position));
  }
  return result;
}

Layout random_part(Layout layout, std::mt19937& random) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const Index n = layout.shape[axis];
    const std::vector<Layout> choices{layout, layout, layout.sliced(axis, 1, n - 1),
                                      layout.sliced(axis, n - 1, n, -1),
                                      layout.sliced(axis, 0, (n + 1) / 2, 2)};
    layout = choices[random() % choices.size()];
  }
  return random() % 2 == 0 ? layout : layout.moved(static_cast<int>(random() % layout.rank()), -1);
}

}  // namespace

TEST_CASE("any strided view is downloaded and uploaded in row-major order") {
  Queue queue{Context{}};
  const Shape shape{2, 3, 4, 5};
  std::mt19937 random{1};
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<int> whole = positions(Layout::row_major(shape));
    const Array<int> array = queue.upload(whole, shape);
    const View<int> part = array.with(random_part(array.layout(), random));
    CAPTURE(part.shape(), part.layout().strides);
    std::vector<int> values = positions(part.layout());
    REQUIRE(queue.download(part) == values);
    for (int& value : values) value = whole[value] = -1 - value;
    queue.upload(values, part);
    REQUIRE(queue.download(array) == whole);
  }
}

TEST_CASE("slabs cover every element once, in step across layouts") {
  std::mt19937 random{2};
  for (int trial = 0; trial < 200; ++trial) {
    const Layout strided = random_part(Layout::row_major({2, 3, 2, 4, 3}), random);
    const Layout packed = Layout::row_major(strided.shape);
    const int kept = trial % 3;
    std::vector<int> seen(packed.size(), -1);
    for_each_slab({strided, packed}, kept, 3, [&](const std::vector<Layout>& slabs) {
      REQUIRE(slabs[0].rank() == 3);
      if (kept > 0) REQUIRE(slabs[0].extent(-kept) == strided.extent(-kept));
      const std::vector<int> from = positions(slabs[0]);
      const std::vector<int> to = positions(slabs[1]);
      for (std::size_t i = 0; i < to.size(); ++i) seen[to[i]] = from[i];
    });
    REQUIRE(seen == positions(strided));
  }
}

TEST_CASE("block transfers cover a view in order") {
  for (const Device& device : test::both_shapes()) {
    Queue queue{Context{device}};
    const Array<int> array{queue.context(), {2'500'003}};
    const View<int> tail = array.sliced(0, 3, 2'500'000);
    queue.upload_blocks(
        tail, [](Index first, std::span<int> block) { std::iota(block.begin(), block.end(), first); });
    std::vector<int> received;
    queue.download_blocks(tail, [&](Index, std::span<const int> block) {
      received.insert(received.end(), block.begin(), block.end());
    });
    const bool in_order = received == positions(Layout::row_major(tail.shape()));
    CHECK(in_order);
  }
}

TEST_CASE("impossible arrays and views are refused with the cause") {
  Queue queue{Context{}};
  const Array<float> array{queue.context(), {3, 4}};
  CHECK_THROWS_WITH((Array<float>{queue.context(), {1 << 20, 1 << 20}}),
                    mentions("needs 4398046511104 bytes"));
  CHECK_THROWS_WITH((Array<float>{queue.context(), {Index{1} << 40, Index{1} << 40}}),
                    mentions("possible shape"));
  CHECK_THROWS_WITH(array[3], mentions("outside axis 0"));
  CHECK_THROWS_WITH(array.extent(2), mentions("axis 2 is out of range"));
  CHECK_THROWS_WITH(array.with({{3, 4}, {5, 1}, 0}), mentions("leaves its buffer"));
  CHECK_THROWS_WITH(array.moved(0, 1).reshaped({12}), mentions("contiguous"));
  CHECK_THROWS_WITH(array.broadcast({3, 5}), mentions("broadcast"));
  CHECK_THROWS_WITH(queue.upload(std::vector<float>(11), array), mentions("11 host values"));
  CHECK(array.raw().overlaps(array[2].raw()));
  CHECK_FALSE(array[1].raw().overlaps(array[2].raw()));
}

TEST_CASE("a view may end less than a step from its buffer's end") {
  Queue queue{Context{}};
  const Array<int> array = queue.upload(std::vector{0, 1, 2, 3, 4, 5, 6, 7}, {8});
  const View<int> every_third = array.sliced(0, 1, 3, 3);
  CHECK(queue.download(every_third) == std::vector{1, 4, 7});
  queue.upload(std::vector{-1, -4, -7}, every_third);
  CHECK(queue.download(array) == std::vector{0, -1, 2, 3, -4, 5, 6, -7});
}
