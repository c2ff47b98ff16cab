#include "clkit/ops/arithmetic.hpp"

#include "support/catch.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"
#include "support/scattered.hpp"

using namespace clkit;
using test::Scattered;
using test::Spacing;

namespace {

const std::vector<Shape> shapes{{}, {1}, {40'003}, {5, 1, 1}, {3, 7, 131}, {2, 3, 2, 3, 2, 9}};

/// Kept in memory so that the host's compiler cannot fuse it with a sum.
template <class T>
T rounded_product(T a, T b) {
  const volatile T product = a * b;
  return product;
}

template <class T>
void check_arithmetic(const Device& device) {
  Queue queue{Context{device}};
  Scale<T> scale{queue};
  Add<T> add{queue};
  const T number = static_cast<T>(-0.7310585);
  for (const Shape& shape : shapes) {
    for (const Spacing spacing : {Spacing::dense, Spacing::padded, Spacing::shuffled}) {
      CAPTURE(device.kind, shape, spacing);
      const Index size = element_count(shape);
      std::vector<T> expected = test::noise<T>(size, 1);
      const Scattered<T> array{queue, shape, spacing, expected};

      scale(queue, array.view, number);
      for (T& value : expected) value *= number;
      CHECK(array.read(queue) == expected);

      const Shape planes{shape.begin(), shape.end() - std::min<Index>(2, std::ssize(shape))};
      const std::vector<T> factors = test::noise<T>(element_count(planes), 2);
      for (const Shape& factor_shape : {planes, Shape{std::ssize(factors)}}) {
        scale(queue, array.view, Scattered<T>{queue, factor_shape, spacing, factors}.view);
        for (Index i = 0; i < size; ++i) expected[i] *= factors[i / (size / std::ssize(factors))];
        CHECK(array.read(queue) == expected);
      }

      const std::vector<T> terms = test::noise<T>(size, 3);
      for (const Spacing term_spacing : {Spacing::dense, spacing}) {
        add(queue, array.view, Scattered<T>{queue, shape, term_spacing, terms}.view, number);
        for (Index i = 0; i < size; ++i) expected[i] += rounded_product(number, terms[i]);
        CHECK(array.read(queue) == expected);
      }

      add(queue, array.view, array.view);
      for (T& value : expected) value += value;
      CHECK(array.read(queue) == expected);
    }
  }
}

}  // namespace

TEST_CASE("scale and add round each operation, on any view", "[arithmetic]") {
  for (const Device& device : test::both_shapes()) check_arithmetic<float>(device);
  if (test::native_device().has_fp64) check_arithmetic<double>(test::native_device());
}

TEST_CASE("a factor or weight of zero keeps NaN", "[arithmetic]") {
  Queue queue{Context{}};
  const Array<float> scaled = queue.upload(std::vector<float>{NAN, INFINITY, -2}, {3});
  const Array<float> sum = queue.upload(std::vector<float>{1, 1, 1}, {3});
  Add<float>{queue}(queue, sum, scaled, 0);
  Scale<float>{queue}(queue, scaled, 0);
  CHECK(test::relative_error(queue.download(sum), std::vector<float>{NAN, NAN, 1}) == 0);
  CHECK(test::relative_error(queue.download(scaled), std::vector<float>{NAN, NAN, 0}) == 0);
}

TEST_CASE("scale and add refuse operands that do not fit", "[arithmetic]") {
  Queue queue{Context{}};
  Scale<float> scale{queue};
  Add<float> add{queue};
  const Array<float> cube{queue.context(), {3, 4, 5}};
  const Array<float> pair{queue.context(), {2}};
  CHECK_THROWS_WITH(scale(queue, cube, pair), mentions("has 3 planes"));
  CHECK_THROWS_WITH(scale(queue, cube, cube[0][0].sliced(0, 0, 3)), mentions("overlap"));
  CHECK_THROWS_WITH(scale(queue, {}, 2), mentions("missing"));
  CHECK_THROWS_WITH(add(queue, cube, pair), mentions("(3, 4, 5) and (2,)"));
  CHECK_THROWS_WITH(add(queue, cube.sliced(0, 0, 2), cube.sliced(0, 1, 2)), mentions("overlap"));
  Queue modest{Context{test::modest_gpu()}};
  CHECK_THROWS_WITH(Add<double>{modest}, mentions("no double precision"));
}
