#include "clkit/ops/blas.hpp"

#include <clblast.h>

#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>

#include "clkit/runtime/kernel.hpp"
#include "runtime/fail.hpp"
#include "runtime/status.hpp"

namespace clkit::blas {
namespace {

// CLBlast sums without compensation, so longer vectors go in pieces that are summed in double.
constexpr Index piece_length = Index{1} << 22;

// Before 1.6.1, CLBlast's program cache is not safe from several threads.
std::mutex clblast_mutex;

/// `routine` takes CLBlast's queue argument and returns its status.
template <class T, class Routine>
void run(Queue& queue, std::string_view name, Index values, Routine routine) {
  if (std::is_same_v<T, double> && !queue.device().has_fp64)
    fail("{}: {} has no double precision", name, queue.device().name);
  queue.record_between_markers(name, values * Index{sizeof(T)}, [&] {
    cl_command_queue native = queue.native();
    const std::scoped_lock lock{clblast_mutex};
    check(static_cast<cl_int>(routine(&native)),
          fmt::format("run CLBlast's {} on {}", name, queue.device().name));
  });
}

void require_usable(std::string_view name, const RawView& view) {
  if (!view.buffer) fail("{}: an argument is missing", name);
  require_not_empty(fmt::format("{}: an argument", name), view.layout.shape);
  if (view.layout.highest() > std::numeric_limits<int>::max()) {
    fail("{}: CLBlast cannot reach element {} of a buffer, which is past 2^31", name, view.layout.highest());
  }
}

struct Vector {
  cl_mem buffer;
  Index offset;
  Index step;
  Index length;

  [[nodiscard]] Vector piece(Index number) const {
    const Index first = number * piece_length;
    return {buffer, offset + first * step, step, std::min(piece_length, length - first)};
  }
};

Vector as_vector(std::string_view name, const RawView& view) {
  require_usable(name, view);
  const Layout& layout = view.layout;
  if (layout.is_contiguous()) return {view.buffer.get(), layout.offset, 1, layout.size()};
  if (layout.rank() != 1 || layout.stride(0) <= 0) {
    fail(
        "{}: shape {} with strides {} is not a vector: it must be contiguous, or one axis with a positive "
        "stride",
        name, to_string(layout.shape), to_string(layout.strides));
  }
  return {view.buffer.get(), layout.offset, layout.stride(0), layout.size()};
}

/// As a row-major matrix that may be transposed.
struct Matrix {
  cl_mem buffer;
  Index offset;
  Index pitch;
  bool is_transposed;
  Index rows;
  Index columns;

  [[nodiscard]] Matrix transposed() const { return {buffer, offset, pitch, !is_transposed, columns, rows}; }
  [[nodiscard]] clblast::Transpose transpose() const {
    return is_transposed ? clblast::Transpose::kYes : clblast::Transpose::kNo;
  }
};

Matrix as_matrix(std::string_view name, const RawView& view) {
  require_usable(name, view);
  const Layout& layout = view.layout;
  for (int along = 1; along >= 0 && layout.rank() == 2; --along) {
    const Index width = layout.extent(along);
    const Index pitch = layout.extent(1 - along) == 1 ? width : layout.stride(1 - along);
    if ((width == 1 || layout.stride(along) == 1) && pitch >= width) {
      return {view.buffer.get(), layout.offset, pitch, along == 0, layout.extent(0), layout.extent(1)};
    }
  }
  fail("{}: shape {} with strides {} is not a matrix: it must have two axes, and contiguous rows or columns",
       name, to_string(layout.shape), to_string(layout.strides));
}

void require_equal(std::string_view name, std::string_view what, Index first, Index second) {
  if (first != second) fail("{}: {} differ: {} and {}", name, what, first, second);
}

/// CLBlast multiplies the old output by a beta of 0, which keeps NaN.
template <class T>
void zero(Queue& queue, const View<T>& view) {
  const View<T> rows = view.layout().is_contiguous() ? view.reshaped({view.size()}) : view;
  Kernel<View<T>>{queue.context(), {embedded("ops/zero.cl"), "zero", lane_defines<T>(queue.device(), 1)}}(
      queue, over(rows), rows);
}

template <class T>
T dot_of(Queue& queue, const View<const T>& first, const View<const T>& second) {
  const Vector x = as_vector("dot", first.raw());
  const Vector y = as_vector("dot", second.raw());
  require_equal("dot", "the lengths", x.length, y.length);
  const Array<T> sums{queue.context(), {ceil_div(x.length, piece_length)}};
  run<T>(queue, "dot", 2 * x.length, [&](cl_command_queue* native) {
    auto status = clblast::StatusCode::kSuccess;
    for (Index i = 0; i < sums.size() && status == clblast::StatusCode::kSuccess; ++i) {
      status = clblast::Dot<T>(x.piece(i).length, sums.native(), i, x.buffer, x.piece(i).offset, x.step,
                               y.buffer, y.piece(i).offset, y.step, native);
    }
    return status;
  });
  const std::vector<T> pieces = queue.download(sums);
  return static_cast<T>(std::accumulate(pieces.begin(), pieces.end(), 0.));
}

template <class T>
void add_scaled(Queue& queue, T alpha, const Vector& x, const Vector& y) {
  require_equal("axpy", "the lengths", x.length, y.length);
  run<T>(queue, "axpy", 3 * x.length, [&](cl_command_queue* native) {
    return clblast::Axpy<T>(x.length, alpha, x.buffer, x.offset, x.step, y.buffer, y.offset, y.step, native);
  });
}

template <class T>
T unscaled_norm(Queue& queue, const Vector& x) {
  const Array<T> norm{queue.context(), {1}};
  run<T>(queue, "nrm2", x.length, [&](cl_command_queue* native) {
    return clblast::Nrm2<T>(x.length, norm.native(), 0, x.buffer, x.offset, x.step, native);
  });
  return queue.download(norm)[0];
}

/// CLBlast squares the values as they are. If that left the type's range, they are scaled into it.
template <class T>
double norm_of_piece(Queue& queue, const Vector& x) {
  using Limits = std::numeric_limits<T>;
  const T norm = unscaled_norm<T>(queue, x);
  const bool is_tiny = norm < std::sqrt(Limits::min() / Limits::epsilon() * static_cast<T>(x.length));
  if (!is_tiny && !std::isinf(norm)) return norm;
  const int exponent = Limits::max_exponent * 11 / 16 * (is_tiny ? 1 : -1);
  const Array<T> scaled{queue.context(), {x.length}};
  const Vector copy = as_vector("nrm2", scaled.raw());
  zero<T>(queue, scaled);
  add_scaled<T>(queue, std::ldexp(T{1}, exponent), x, copy);
  return std::ldexp(double{unscaled_norm<T>(queue, copy)}, -exponent);
}

template <class T>
T norm_of(Queue& queue, const View<const T>& values) {
  const Vector x = as_vector("nrm2", values.raw());
  double norm = 0;
  for (Index i = 0; i < ceil_div(x.length, piece_length); ++i)
    norm = std::hypot(norm, norm_of_piece<T>(queue, x.piece(i)));
  return static_cast<T>(norm);
}

template <class T>
void axpy_of(Queue& queue, T alpha, const View<const T>& x, const View<T>& y) {
  if (x.layout() != y.layout()) require_separate("axpy", x.raw(), y.raw());
  add_scaled(queue, alpha, as_vector("axpy", x.raw()), as_vector("axpy", y.raw()));
}

template <class T>
void gemv_of(Queue& queue, T alpha, const View<const T>& matrix, const View<const T>& input, T beta,
             const View<T>& output) {
  const Matrix a = as_matrix("gemv", matrix.raw());
  const Vector x = as_vector("gemv", input.raw());
  const Vector y = as_vector("gemv", output.raw());
  require_equal("gemv", "the columns of a and the length of x", a.columns, x.length);
  require_equal("gemv", "the rows of a and the length of y", a.rows, y.length);
  for (const View<const T>& read : {matrix, input}) require_separate("gemv", read.raw(), output.raw());
  if (beta == 0) zero(queue, output);
  const Matrix stored = a.is_transposed ? a.transposed() : a;
  run<T>(queue, "gemv", matrix.size() + x.length + 2 * y.length, [&](cl_command_queue* native) {
    return clblast::Gemv<T>(clblast::Layout::kRowMajor, a.transpose(), stored.rows, stored.columns, alpha,
                            a.buffer, a.offset, a.pitch, x.buffer, x.offset, x.step, beta, y.buffer, y.offset,
                            y.step, native);
  });
}

template <class T>
void gemm_of(Queue& queue, T alpha, const View<const T>& left, const View<const T>& right, T beta,
             const View<T>& output) {
  Matrix a = as_matrix("gemm", left.raw());
  Matrix b = as_matrix("gemm", right.raw());
  Matrix c = as_matrix("gemm", output.raw());
  require_equal("gemm", "the columns of a and the rows of b", a.columns, b.rows);
  require_equal("gemm", "the rows of a and of c", a.rows, c.rows);
  require_equal("gemm", "the columns of b and of c", b.columns, c.columns);
  for (const View<const T>& read : {left, right}) require_separate("gemm", read.raw(), output.raw());
  if (beta == 0) zero(queue, output);
  if (c.is_transposed) std::tie(a, b, c) = std::tuple{b.transposed(), a.transposed(), c.transposed()};
  run<T>(queue, "gemm", left.size() + right.size() + 2 * output.size(), [&](cl_command_queue* native) {
    return clblast::Gemm<T>(clblast::Layout::kRowMajor, a.transpose(), b.transpose(), c.rows, c.columns,
                            a.columns, alpha, a.buffer, a.offset, a.pitch, b.buffer, b.offset, b.pitch, beta,
                            c.buffer, c.offset, c.pitch, native);
  });
}

}  // namespace

// Overloads let arrays and writable views convert to the parameters, which a template would not.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_FOR(T)                                                                                 \
  T dot(Queue& queue, const View<const T>& x, const View<const T>& y) { return dot_of(queue, x, y); } \
  T nrm2(Queue& queue, const View<const T>& x) { return norm_of(queue, x); }                          \
  void axpy(Queue& queue, T alpha, const View<const T>& x, const View<T>& y) {                        \
    axpy_of(queue, alpha, x, y);                                                                      \
  }                                                                                                   \
  void gemv(Queue& queue, T alpha, const View<const T>& a, const View<const T>& x, T beta,            \
            const View<T>& y) {                                                                       \
    gemv_of(queue, alpha, a, x, beta, y);                                                             \
  }                                                                                                   \
  void gemm(Queue& queue, T alpha, const View<const T>& a, const View<const T>& b, T beta,            \
            const View<T>& c) {                                                                       \
    gemm_of(queue, alpha, a, b, beta, c);                                                             \
  }
// NOLINTEND(bugprone-macro-parentheses)
DEFINE_FOR(float)
DEFINE_FOR(double)

void release_programs() {
  const std::scoped_lock lock{clblast_mutex};
  clblast::ClearCache();
}

}  // namespace clkit::blas
