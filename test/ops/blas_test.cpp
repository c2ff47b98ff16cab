#include "clkit/ops/blas.hpp"

#include <numeric>

#include "support/catch.hpp"
#include "support/device.hpp"
#include "support/numbers.hpp"

using namespace clkit;

namespace {

/// CLBlast compiles anew for each context.
Queue& shared_queue() {
  static auto* queue = new Queue{Context{}, {.profile = true}};
  return *queue;
}

/// Noise in the middle of a larger array, stored by rows or by columns.
View<float> matrix(Index rows, Index columns, bool by_columns, unsigned seed) {
  if (by_columns)
    return matrix(columns, rows, false, seed).moved(0, 1);  // NOLINT(readability-suspicious-call-argument)
  const Shape wider{rows + 1, columns + 3};
  return shared_queue()
      .upload(test::noise<float>(element_count(wider), seed), wider)
      .sliced(0, 1, rows)
      .sliced(1, 2, columns);
}

std::vector<double> product(double alpha, const View<float>& a, const View<float>& b, double beta,
                            const View<float>& c) {
  const std::vector<float> left = shared_queue().download(a);
  const std::vector<float> right = shared_queue().download(b);
  const std::vector<float> old = shared_queue().download(c);
  const Index inner = a.extent(1);
  const Index columns = b.size() / inner;
  std::vector<double> result(old.size());
  for (Index i = 0; i < std::ssize(result); ++i) {
    if (beta != 0) result[i] = beta * old[i];
    for (Index k = 0; k < inner; ++k)
      result[i] += alpha * left[i / columns * inner + k] * right[k * columns + i % columns];
  }
  return result;
}

}  // namespace

TEST_CASE("dot and nrm2 stay accurate on long vectors, and show in the profile") {
  Queue& queue = shared_queue();
  const Index length = (Index{1} << 24) + 3;
  std::vector<float> values(length);
  for (Index i = 0; i < length; ++i) values[i] = 1 + static_cast<float>(i % 1000) / 999;
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0., std::plus{},
                                            std::multiplies<double>{});
  const Array<float> x = queue.upload(values, {length});
  queue.take_profile();
  CHECK(std::abs(blas::dot(queue, x, x) / squares - 1) < 1e-6);
  const ProfileRow row = queue.take_profile().at(0);
  CHECK(row.label == "dot");
  CHECK(row.bytes == 8 * length);
  CHECK(std::abs(blas::nrm2(queue, x) / std::sqrt(squares) - 1) < 1e-6);
}

TEMPLATE_TEST_CASE("nrm2 holds over the whole range of its type", "", float, double) {
  Queue& queue = shared_queue();
  if (std::is_same_v<TestType, double> && test::skips_double(queue)) return;
  using Limits = std::numeric_limits<TestType>;
  const auto norm = [&](TestType a, TestType b) {
    return blas::nrm2(queue, queue.upload(std::vector<TestType>{a, 9, b}, {3}).sliced(0, 0, 2, 2));
  };
  for (const int exponent : {Limits::min_exponent, Limits::min_exponent / 2 - 9, 0, Limits::max_exponent / 2,
                             Limits::max_exponent - 3}) {
    const TestType unit = std::ldexp(TestType{1}, exponent);
    CHECK(std::abs(norm(3 * unit, -4 * unit) / unit - 5) < 20 * Limits::epsilon());
  }
  CHECK(norm(0, 0) == 0);
  CHECK(std::isinf(norm(1, Limits::infinity())));
  CHECK(std::isnan(norm(1, Limits::quiet_NaN())));
}

TEST_CASE("dot and axpy follow offsets and strides") {
  Queue& queue = shared_queue();
  const Array<float> x = queue.upload(std::vector<float>{1, 2, 3, 4, 5, 6}, {2, 3});
  const Array<float> y = queue.upload(std::vector<float>{10, 20, 30, 40, 50, 60, 70}, {7});
  CHECK(blas::dot(queue, x[1], y.sliced(0, 2, 3, 2)) == 4 * 30 + 5 * 50 + 6 * 70);
  blas::axpy(queue, 2, x.moved(0, 1)[2], y.sliced(0, 1, 2, 3));
  CHECK(queue.download(y) == std::vector<float>{10, 26, 30, 40, 62, 60, 70});
  blas::axpy(queue, 1, x, x);
  CHECK(queue.download(x) == std::vector<float>{2, 4, 6, 8, 10, 12});
}

TEST_CASE("gemv and gemm take matrices stored either way, and ignore the output when beta is 0") {
  Queue& queue = shared_queue();
  const float beta = GENERATE(0.F, -0.5F);
  const auto spoil = [&](const View<float>& output) {
    if (beta == 0) queue.upload(std::vector<float>(output.size(), NAN), output);
  };
  for (unsigned storage = 0; storage < 8; ++storage) {
    CAPTURE(beta, storage);
    const View<float> a = matrix(storage == 7 ? 1 : 37, 19, (storage & 1U) != 0, 1);
    const View<float> b = matrix(19, 23, (storage & 2U) != 0, 2);
    const View<float> c = matrix(a.extent(0), 23, (storage & 4U) != 0, 3);
    spoil(c);
    std::vector<double> expected = product(2, a, b, beta, c);
    blas::gemm(queue, 2, a, b, beta, c);
    CHECK(test::relative_error(queue.download(c), expected) < 1e-6);

    const View<float> x = b.moved(0, 1)[5];
    const View<float> y = c.moved(0, 1)[3];
    spoil(y);
    expected = product(3, a, x, beta, y);
    blas::gemv(queue, 3, a, x, beta, y);
    CHECK(test::relative_error(queue.download(y), expected) < 1e-6);
  }
}

TEST_CASE("views that BLAS cannot take are refused") {
  Queue& queue = shared_queue();
  const View<float> a = matrix(4, 6, false, 1);
  CHECK_THROWS_WITH(blas::nrm2(queue, a), mentions("not a vector"));
  CHECK_THROWS_WITH(blas::nrm2(queue, a[0].sliced(0, 5, 6, -1)), mentions("not a vector"));
  CHECK_THROWS_WITH(blas::dot(queue, a[0], a[1].sliced(0, 0, 5)), mentions("6 and 5"));
  CHECK_THROWS_WITH(blas::gemv(queue, 1, a.sliced(1, 0, 3, 2), a[0], 0, a[1]), mentions("not a matrix"));
  CHECK_THROWS_WITH(blas::gemm(queue, 1, a, a.moved(0, 1), 0, a.sliced(1, 0, 4)), mentions("overlap"));
}
