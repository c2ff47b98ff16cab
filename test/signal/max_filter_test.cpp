#include "clkit/signal/max_filter.hpp"

#include "signal/max_passes.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"
#include "support/scattered.hpp"

using namespace clkit;
using test::Scattered;
using test::Spacing;

namespace {

struct Mask {
  Shape shape;
  std::vector<std::uint8_t> members;
};

template <class IsMember>
Mask mask_of(const Shape& shape, IsMember is_member) {
  Mask mask{shape, std::vector<std::uint8_t>(element_count(shape))};
  for (Index n = 0; n < std::ssize(mask.members); ++n)
    mask.members[n] = is_member(n / shape.back(), n % shape.back());
  return mask;
}

Mask diamond(Index r) {
  return mask_of({2 * r + 1, 2 * r + 1},
                 [r](Index y, Index x) { return std::abs(y - r) + std::abs(x - r) <= r; });
}

Mask disc(Index r) {
  return mask_of({2 * r + 1, 2 * r + 1},
                 [r](Index y, Index x) { return (y - r) * (y - r) + (x - r) * (x - r) <= r * r; });
}

/// The table of scipy.ndimage's modes; -1 stands for the constant.
Index extended(Index t, Index n, Extension edges) {
  const auto modulo = [t](Index period) { return (t % period + period) % period; };
  switch (edges) {
    case Extension::reflect:
      return modulo(2 * n) < n ? modulo(2 * n) : 2 * n - 1 - modulo(2 * n);
    case Extension::mirror:
      return n == 1 ? 0 : modulo(2 * n - 2) < n ? modulo(2 * n - 2) : 2 * n - 2 - modulo(2 * n - 2);
    case Extension::nearest:
      return std::clamp<Index>(t, 0, n - 1);
    case Extension::wrap:
      return modulo(n);
    default:
      return t >= 0 && t < n ? t : -1;
  }
}

template <class T>
std::vector<T> by_definition(const std::vector<T>& image, const Shape& shape, const Mask& mask,
                             const MaxFilterOptions& options) {
  std::vector<T> result(image.size(), NAN);
  const Layout dense = Layout::row_major(shape);
  for (Index j = 0; j < std::ssize(mask.members); ++j) {
    if (!mask.members[j]) continue;
    std::vector<Index> sources{0};  // Negative outside.
    for (int axis = -dense.rank(); axis < 0; ++axis) {
      Index shift = 0;
      if (-axis <= std::ssize(mask.shape)) {
        const Index extent = mask.shape.end()[axis];
        shift = j / element_count({mask.shape.end() + axis + 1, mask.shape.end()}) % extent - extent / 2 -
                options.origin.end()[axis];
      }
      std::vector<Index> deeper;
      const Index extent = dense.extent(axis);
      for (const Index start : sources) {
        for (Index i = 0; i < extent; ++i) {
          const Index index = extended(i + shift, extent, options.edges);
          deeper.push_back(start < 0 || index < 0 ? -1 : start * extent + index);
        }
      }
      sources = std::move(deeper);
    }
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] = std::fmax(result[i], sources[i] < 0 ? static_cast<T>(options.outside) : image[sources[i]]);
  }
  return result;
}

template <class T>
void check_random_cases(const Device& device, int count) {
  Queue queue{Context{device}};
  std::mt19937 random{5};
  const auto from = [&](Index low, Index high) {
    return low + static_cast<Index>(random() % (high - low + 1));
  };
  for (int n = 0; n < count; ++n) {
    const std::vector<Shape> shapes{{from(1, 6), from(1, 6)},
                                    {from(8, 40), from(130, 300)},
                                    {2, from(1, 3), from(8, 20), from(1, 40)},
                                    {from(2, 4), from(3, 30), from(15, 70)},
                                    {from(1, 1500)},
                                    {from(40, 150), from(1, 9)},
                                    {from(30, 70), from(1, 5), from(1, 6)},
                                    {2, 2, from(1, 4), from(1, 9), from(1, 20)}};
    const Shape& shape = shapes[from(0, std::ssize(shapes) - 1)];
    Shape window(from(1, std::min<Index>(3, std::ssize(shape))));
    for (Index& extent : window) extent = from(1, window.size() == 1 ? 400 : window.size() == 2 ? 24 : 7);
    const Index kind = from(0, shape.size() == 1 ? 1 : 3);
    const Index gaps = kind == 0 ? 0 : from(1, 90);
    Mask mask = kind == 2   ? diamond(from(0, 14))
                : kind == 3 ? disc(from(0, 12))
                            : mask_of(window, [&](Index, Index) { return from(0, 99) >= gaps; });
    if (kind == 1) mask.members.back() = 1;
    MaxFilterOptions options{static_cast<Extension>(n % 5), n % 2 == 0 ? -3. : -HUGE_VAL};
    for (const Index extent : mask.shape) options.origin.push_back(from(-(extent / 2), (extent - 1) / 2));

    std::vector<T> values = test::noise<T>(element_count(shape), n);
    const Index nan_share = n % 3 * 48;
    for (T& value : values) value = from(0, 99) < nan_share ? NAN : value - 5;
    const auto spacing = static_cast<Spacing>(from(0, 2));
    const Scattered<T> input{queue, shape, spacing, values};
    const Scattered<T> output{queue, shape, static_cast<Spacing>(from(0, 2))};
    MaxFilter<T>{queue, shape, {mask.members, mask.shape}, options}(queue, input.view, output.view);
    std::vector<T> actual = output.read(queue);
    std::vector<T> expected = by_definition(values, shape, mask, options);
    for (std::vector<T>* each : {&actual, &expected})
      std::replace_if(
          each->begin(), each->end(), [](T value) { return std::isnan(value); }, T{99});
    CAPTURE(n, to_string(shape), to_string(mask.shape), kind, device.vector_bytes, device.max_group_size);
    REQUIRE((actual == expected));
  }
}

Index lookups(const Footprint& footprint) {
  Index count = 0;
  for (const MaxPass& pass : max_passes(footprint, {0, 0, 0}, {1, 4096, 4096}, Extension::reflect, 8))
    count += std::ssize(pass.offsets);
  return count;
}

}  // namespace

TEST_CASE("the maximum filter follows its definition", "[max-filter]") {
  for (const Device& device : test::both_shapes()) check_random_cases<float>(device, 200);
  if (!test::skips_double(Queue{Context{}})) check_random_cases<double>(test::native_device(), 30);
  Device narrow = test::modest_gpu();
  narrow.max_group_size = 3;
  check_random_cases<float>(narrow, 15);
}

TEST_CASE("named footprints are their masks, and masks get the short cuts", "[max-filter]") {
  for (const Index radius : {0, 1, 5, 200}) {
    CHECK((Footprint::diamond(radius).runs() ==
           Footprint{diamond(radius).members, diamond(radius).shape}.runs()));
    CHECK((Footprint::disc(radius).runs() == Footprint{disc(radius).members, disc(radius).shape}.runs()));
  }
  CHECK(lookups({diamond(200).members, {401, 401}}) < 60);
  CHECK(lookups({std::vector<std::uint8_t>(401 * 300, 1), {401, 300}}) < 60);
  CHECK(lookups(Footprint::disc(200)) < 3 * 401);
}

TEST_CASE("a footprint that dwarfs the image gives its maximum", "[max-filter]") {
  Queue queue{Context{}};
  const std::vector<float> values = test::noise<float>(9 * 20, 1);
  const Array<float> output{queue.context(), {9, 20}};
  for (const Footprint& footprint : {Footprint::box({100001, 1 << 28}), Footprint::diamond(100000)}) {
    for (const Extension edges : {Extension::mirror, Extension::nearest}) {
      MaxFilter<float>{queue, {9, 20}, footprint, {edges}}(queue, queue.upload(values, {9, 20}), output);
      CHECK(queue.download(output) == std::vector<float>(values.size(), std::ranges::max(values)));
    }
  }
}

TEST_CASE("peaks come in order, however many there are", "[max-filter]") {
  const Shape shape{2, 3, 2, 11, 70};
  std::vector<float> image = test::noise<float>(element_count(shape), 1);
  for (float& value : image) value = value > 2 ? NAN : std::round(value) - 3;
  const std::vector<float> maxima = by_definition(image, shape, diamond(1), {.origin = {0, 0}});
  for (const Device& device : test::both_shapes()) {
    Queue queue{Context{device}};
    PeakFinder<float> find{queue, element_count(shape)};
    for (const Spacing spacing : {Spacing::dense, Spacing::shuffled}) {
      for (const float threshold : {-INFINITY, -2.F, 0.F}) {
        std::vector<Peak> expected;
        for (Index i = 0; i < std::ssize(image); ++i) {
          if (image[i] == maxima[i] && image[i] > threshold) expected.push_back({i, image[i]});
        }
        std::vector<Peak> found;
        find(queue, Scattered<float>{queue, shape, spacing, image}.view, queue.upload(maxima, shape),
             threshold,
             [&](std::span<const Peak> peaks) { found.insert(found.end(), peaks.begin(), peaks.end()); });
        CHECK((found == expected));
        CHECK(found.empty() == (threshold == 0));
      }
    }
  }
}

TEST_CASE("the maximum filter names what is wrong", "[max-filter]") {
  Queue queue{Context{}};
  const Footprint box = Footprint::box({4, 3});
  CHECK_THROWS_WITH((Footprint{std::vector<std::uint8_t>(6), {2, 3}}), mentions("footprint is empty"));
  CHECK_THROWS_WITH((Footprint{std::vector<std::uint8_t>(5, 1), {2, 3}}), mentions("cannot have 5 values"));
  CHECK_THROWS_WITH(Footprint::box({3, 0}), mentions("footprint is empty"));
  CHECK_THROWS_WITH(Footprint::box({1 << 20, 1 << 20, 2}), mentions("at most"));
  CHECK_THROWS_WITH(Footprint::disc(-1), mentions("radius"));
  CHECK_THROWS_WITH((MaxFilter<float>{queue, {9}, box}), mentions("more axes"));
  CHECK_THROWS_WITH((MaxFilter<float>{queue, {9, 9}, box, {.origin = {2, 0}}}), mentions("from -2 to 1"));
  const Array<float> image{queue.context(), {9, 9}};
  CHECK_THROWS_WITH((MaxFilter<float>{queue, {9, 9}, box}(queue, image, image)), mentions("overlap"));
}
