#include "fft/tables.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace clkit {
namespace {

template <class T>
RawView upload_as(Queue& queue, Index count, const std::function<Exact(Index)>& value) {
  const Array<std::complex<T>> table{queue.context(), {count}};
  const auto scope = queue.label("fft tables");
  queue.upload_blocks(table, [&](Index next, std::span<std::complex<T>> block) {
    for (std::complex<T>& entry : block) entry = static_cast<std::complex<T>>(value(next++));
  });
  return table.raw();
}

}  // namespace

UnitRoots::UnitRoots(Index n)
    : n_(n), fine_bits_(static_cast<int>(std::bit_width<std::uint64_t>(n) + 1) / 2) {
  const long double step = -2 * std::numbers::pi_v<long double> / static_cast<long double>(n);
  for (Index k = 0; k < Index{1} << fine_bits_; ++k) {
    fine_.push_back(std::polar(1.L, step * static_cast<long double>(k)));
    if (k << fine_bits_ < n)
      coarse_.push_back(std::polar(1.L, step * static_cast<long double>(k << fine_bits_)));
  }
}

Exact UnitRoots::operator()(Index k) const {
  if (k >= n_) k %= n_;
  return coarse_[k >> fine_bits_] * fine_[k & (std::ssize(fine_) - 1)];
}

RawView upload_table(Queue& queue, bool is_double, Index count, const std::function<Exact(Index)>& value) {
  return is_double ? upload_as<double>(queue, count, value) : upload_as<float>(queue, count, value);
}

RawView upload_digit_twiddles(Queue& queue, bool is_double, Index digit, Index rest) {
  const UnitRoots root{digit * rest};
  return upload_table(queue, is_double, digit * rest,
                      [&](Index position) { return root(position / rest * (position % rest)); });
}

}  // namespace clkit
