#pragma once

#include "clkit/runtime/queue.hpp"

// CLBlast on views, inside the queue's profile. Each function exists for float and for double.
//
// A vector is a view of one axis with a positive stride, or any contiguous view. A matrix has two axes, one
// of them with stride 1, so `a.moved(0, 1)` is the transpose of `a`. No view may reach past element 2^31 - 1
// of its buffer. CLBlast compiles each routine at its first call in a process, and keeps nothing on disk.
namespace clkit::blas {

/// These two wait for the result.
float dot(Queue& queue, const View<const float>& x, const View<const float>& y);
double dot(Queue& queue, const View<const double>& x, const View<const double>& y);
/// The Euclidean norm, also where the squares would overflow or underflow.
float nrm2(Queue& queue, const View<const float>& x);
double nrm2(Queue& queue, const View<const double>& x);

/// y += alpha x
void axpy(Queue& queue, float alpha, const View<const float>& x, const View<float>& y);
void axpy(Queue& queue, double alpha, const View<const double>& x, const View<double>& y);

/// y = alpha a x + beta y. If beta is 0, y may hold anything beforehand.
void gemv(Queue& queue, float alpha, const View<const float>& a, const View<const float>& x, float beta,
          const View<float>& y);
void gemv(Queue& queue, double alpha, const View<const double>& a, const View<const double>& x, double beta,
          const View<double>& y);

/// c = alpha a b + beta c. If beta is 0, c may hold anything beforehand.
void gemm(Queue& queue, float alpha, const View<const float>& a, const View<const float>& b, float beta,
          const View<float>& c);
void gemm(Queue& queue, double alpha, const View<const double>& a, const View<const double>& b, double beta,
          const View<double>& c);

/// Frees CLBlast's programs, which keep their contexts alive. It frees the application's own too, so clkit
/// never calls it.
void release_programs();

}  // namespace clkit::blas
