#pragma once

#include <complex>
#include <functional>
#include <vector>

#include "clkit/runtime/queue.hpp"

namespace clkit {

using Exact = std::complex<long double>;

/// exp(-2 pi i k / n) for any k >= 0, each a product of two entries from short tables.
class UnitRoots {
 public:
  explicit UnitRoots(Index n);
  Exact operator()(Index k) const;

 private:
  Index n_;
  int fine_bits_;
  std::vector<Exact> fine_;
  std::vector<Exact> coarse_;
};

constexpr Index real_bytes(bool is_double) { return is_double ? 8 : 4; }
constexpr Index complex_bytes(bool is_double) { return 2 * real_bytes(is_double); }

/// A complex device array of value(0) ... value(count - 1), each rounded once.
RawView upload_table(Queue& queue, bool is_double, Index count, const std::function<Exact(Index)>& value);

/// For between two passes of a long line: exp(-2 pi i p l / (digit * rest)) at position p * rest + l.
RawView upload_digit_twiddles(Queue& queue, bool is_double, Index digit, Index rest);

}  // namespace clkit
