#include "clkit/ops/gradient.hpp"

#include <numeric>

#include "support/catch.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"
#include "support/scattered.hpp"

using namespace clkit;
using test::Scattered;
using test::Spacing;

namespace {

struct Case {
  Shape shape;
  std::vector<int> axes;
};

/// Calls visit(element of the field, element of the image, its successor) for each difference.
template <class Visit>
void for_each_difference(const Case& job, Visit visit) {
  const Layout layout = Layout::row_major(job.shape);
  for (std::size_t component = 0; component < job.axes.size(); ++component) {
    const Index stride = layout.stride(job.axes[component]);
    const Index extent = layout.extent(job.axes[component]);
    for (Index i = 0; i < layout.size(); ++i) {
      if (i / stride % extent < extent - 1) visit(component * layout.size() + i, i, i + stride);
    }
  }
}

/// Small integers, for which every result is exact.
template <class T>
std::vector<T> integers(Index count, unsigned seed) {
  std::vector<T> values = test::noise<T>(count, seed);
  for (T& value : values) value = std::round(100 * value);
  return values;
}

template <class T>
void check_case(Queue& queue, const Case& job) {
  Gradient<T> gradient{queue, job.shape, job.axes};
  const Shape& field_shape = gradient.output_shape();
  Divergence<T> divergence{queue, field_shape, job.axes};
  REQUIRE(divergence.output_shape() == job.shape);

  const std::vector<T> image = integers<T>(element_count(job.shape), 1);
  const std::vector<T> field = integers<T>(element_count(field_shape), 2);
  std::vector<T> expected_gradient(field.size());
  std::vector<T> expected_divergence(image.size());
  for_each_difference(job, [&](Index difference, Index here, Index next) {
    expected_gradient[difference] = image[next] - image[here];
    expected_divergence[here] += field[difference];
    expected_divergence[next] -= field[difference];
  });

  for (const auto& [from, to] : {std::pair{Spacing::dense, Spacing::dense},
                                 {Spacing::padded, Spacing::shuffled},
                                 {Spacing::shuffled, Spacing::padded}}) {
    CAPTURE(queue.device().kind, job.shape, job.axes, from);
    const Scattered<T> slopes{queue, field_shape, to};
    const Scattered<T> sources{queue, job.shape, to};
    gradient(queue, Scattered<T>{queue, job.shape, from, image}.view, slopes.view);
    divergence(queue, Scattered<T>{queue, field_shape, from, field}.view, sources.view);
    const std::vector<T> actual_gradient = slopes.read(queue);
    const std::vector<T> actual_divergence = sources.read(queue);
    REQUIRE(actual_gradient == expected_gradient);
    REQUIRE(actual_divergence == expected_divergence);
    CHECK(std::inner_product(field.begin(), field.end(), actual_gradient.begin(), 0.0) ==
          -std::inner_product(image.begin(), image.end(), actual_divergence.begin(), 0.0));
  }
}

}  // namespace

TEST_CASE("gradient and divergence are exact differences and adjoints, on any view", "[gradient]") {
  const std::vector<Case> cases{
      {{1, 1}, {0, 1}},          {{2, 2, 2}, {1, 2}}, {{3, 16'385}, {0, 1}},
      {{2, 3, 5, 33}, {-2, -1}}, {{33'000}, {0}},     {{4, 3, 17}, {2, 0, 1}},
      {{9, 35, 3}, {0, 1}},      {{5, 2, 19}, {0}},   {{2, 3, 2, 4, 3, 18}, {1, 3, 4}}};
  for (const Device& device : test::both_shapes()) {
    Queue queue{Context{device}};
    for (const Case& job : cases) check_case<float>(queue, job);
    if (device.has_fp64) check_case<double>(queue, {{2, 7, 21}, {1, 2}});
  }
}

TEST_CASE("NaN reaches only the differences that use it", "[gradient]") {
  for (const Device& device : test::both_shapes()) {
    Queue queue{Context{device}};
    const Array<float> image = queue.upload(std::vector<float>{9, 4, 1, 2, 3, NAN}, {2, 3});
    const Array<float> field{queue.context(), {2, 2, 3}};
    Gradient<float>{queue, image.shape()}(queue, image, field);
    CHECK(test::relative_error(queue.download(field),
                               std::vector<float>{-7, -1, NAN, 0, 0, 0, -5, -3, 0, 1, NAN, 0}) == 0);

    queue.upload(std::vector<float>{1, 2, 3, NAN, NAN, NAN, 10, 20, NAN, 30, 40, NAN}, field);
    Divergence<float>{queue, field.shape()}(queue, field, image);
    CHECK(queue.download(image) == std::vector<float>{11, 12, -17, 29, 8, -43});
  }
}

TEST_CASE("gradient and divergence name what is wrong with their arguments", "[gradient]") {
  Queue queue{Context{}};
  CHECK_THROWS_WITH((Gradient<float>{queue, {4, 0}}), mentions("empty"));
  CHECK_THROWS_WITH((Gradient<float>{queue, {}}), mentions("no axis"));
  CHECK_THROWS_WITH((Gradient<float>{queue, {4, 4}, {1, -1}}), mentions("axis 1 is given twice"));
  CHECK_THROWS_WITH((Gradient<float>{queue, {4, 4}, {2}}), mentions("axis 2 is out of range"));
  CHECK_THROWS_WITH((Gradient<float>{queue, {2, 2, 2, 2}, {0, 1, 2, 3}}), mentions("1 to 3 axes"));
  CHECK_THROWS_WITH((Divergence<float>{queue, {3, 8, 8}}), mentions("(3, 8, 8)"));
  CHECK_THROWS_WITH((Divergence<float>{queue, {2, 8, 8}, {0}}), mentions("2 components"));

  Gradient<float> gradient{queue, {4, 4}};
  const Array<float> field{queue.context(), {2, 4, 4}};
  CHECK_THROWS_WITH(gradient(queue, field[1], field), mentions("overlap"));
  CHECK_THROWS_WITH(gradient(queue, field, field), mentions("the input has shape (2, 4, 4)"));
}
