// Slow, because most lengths compile kernels of their own: `test_fft [sweep]`. With CLKIT_SHARD=3/16 a
// process takes every sixteenth length from the fourth on, so that several can run side by side.

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <numeric>

#include "clkit/fft/fft.hpp"
#include "support/device.hpp"
#include "support/dft.hpp"
#include "support/numbers.hpp"

using namespace clkit;
using test::Exact;

namespace {

std::vector<Index> own_share(const std::vector<Index>& lengths) {
  std::size_t first = 0;
  std::size_t step = 1;
  if (const char* shard = std::getenv("CLKIT_SHARD"))
    REQUIRE(std::sscanf(shard, "%zu/%zu", &first, &step) == 2);
  REQUIRE(first < step);
  std::vector<Index> share;
  for (std::size_t i = first; i < lengths.size(); i += step) share.push_back(lengths[i]);
  return share;
}

std::vector<Index> every_length(Index first, Index last) {
  std::vector<Index> lengths(last + 1 - first);
  std::iota(lengths.begin(), lengths.end(), first);
  return lengths;
}

/// Lines and their exact spectra.
struct Lines {
  Shape shape;
  std::vector<Exact> signal;
  std::vector<Exact> spectrum;
};

Lines noisy_lines(Index n) {
  const auto values = test::noise<std::complex<float>>(3 * n, static_cast<unsigned>(n));
  return {{3, n}, {values.begin(), values.end()}, test::dft(values, {3, n}, {1}, -1)};
}

/// A shifted Zadoff-Chu sequence, which is as dense as noise in both domains and has a known spectrum:
/// if x[j] = w^(u j (j + n mod 2)) with w = exp(-i pi / n), then X[u m] = X[0] conj(x[m]).
Lines chirped_line(Index n) {
  constexpr Index fine_count = 4096;
  std::vector<Exact> fine;
  std::vector<Exact> coarse;
  const auto exact_root = [&](Index power) {
    return std::polar(1.L, -std::numbers::pi_v<long double> * power / n);
  };
  for (Index i = 0; i < fine_count; ++i) fine.push_back(exact_root(i));
  for (Index i = 0; i < 2 * n; i += fine_count) coarse.push_back(exact_root(i));
  const auto root = [&](Index power) {
    return coarse[power % (2 * n) / fine_count] * fine[power % (2 * n) % fine_count];
  };
  Index u = n * 382 / 1000;
  while (std::gcd(u, n) != 1) ++u;
  const auto power = [&](Index j) { return j * (j + n % 2) % (2 * n) * u; };

  const Index shift = n / 7;
  Lines line{{1, n}, std::vector<Exact>(n), std::vector<Exact>(n)};
  Exact sum = 0;
  for (Index j = 0; j < n; ++j) sum += line.signal[j] = root(power(j + shift));
  // A quadratic Gauss sum's phase is a multiple of pi / 4n, which rids it of rounding errors.
  const long double phase_step = std::numbers::pi_v<long double> / 4 / n;
  sum = std::polar(std::sqrt(1.L * n), std::round(std::arg(sum) / phase_step) * phase_step);
  for (Index m = 0; m < n; ++m)
    line.spectrum[u * m % n] = sum * std::conj(root(power(m) + u * m % n * 2 * shift));
  return line;
}

Lines lines_of_length(Index n) { return n <= 2100 ? noisy_lines(n) : chirped_line(n); }

Lines real_parts(Lines lines) {
  const Index n = lines.shape[1];
  std::vector<Exact> half;
  for (Index start = 0; start < std::ssize(lines.signal); start += n) {
    const Exact* bins = &lines.spectrum[start];
    for (Index k = 0; k <= n / 2; ++k) half.push_back((bins[k] + std::conj(bins[(n - k) % n])) / 2.L);
  }
  for (Exact& value : lines.signal) value.imag(0);
  return {lines.shape, std::move(lines.signal), std::move(half)};
}

template <class In, class Out>
void check_plan(Queue& queue, BasicFft<In, Out> fft, const std::vector<Exact>& from,
                const std::vector<Exact>& to, double tolerance) {
  const Array<In> input{queue.context(), fft.input_shape()};
  queue.upload_blocks(input, [&](Index next, std::span<In> values) {
    for (In& value : values) {
      if constexpr (std::is_floating_point_v<In>) {
        value = static_cast<In>(from[next++].real());
      } else {
        value = static_cast<In>(from[next++]);
      }
    }
  });
  const Array<Out> output{queue.context(), fft.output_shape()};
  fft(queue, input, output);
  CHECK(test::relative_error(queue.download(output), to) < tolerance);
}

template <class T>
void check_lines(Queue& queue, const Lines& lines, bool is_real, FftDirection direction) {
  const bool is_forward = direction == FftDirection::forward;
  INFO("length " << lines.shape[1] << (is_real ? " real " : " complex ")
                 << (sizeof(T) == 4 ? "float " : "double ") << (is_forward ? "forward" : "inverse"));
  const auto check = [&](auto fft) {
    check_plan(queue, std::move(fft), is_forward ? lines.signal : lines.spectrum,
               is_forward ? lines.spectrum : lines.signal, test::fft_tolerance<T>);
  };
  const FftOptions options{.axes = {1}};
  try {
    if (!is_real) return check(Fft<T>{queue, lines.shape, direction, options});
    is_forward ? check(RealFft<T>{queue, lines.shape, options})
               : check(InverseRealFft<T>{queue, lines.shape, options});
  } catch (const std::exception& error) {
    FAIL_CHECK(error.what());
  }
}

void sweep(const std::vector<Index>& lengths, FftDirection direction) {
  Queue queue{Context{}};
  const bool has_double = !test::skips_double(queue);
  for (const Index n : own_share(lengths)) {
    Lines lines = lines_of_length(n);
    for (const bool is_real : {false, true}) {
      if (is_real) lines = real_parts(std::move(lines));
      check_lines<float>(queue, lines, is_real, direction);
      if (has_double) check_lines<double>(queue, lines, is_real, direction);
    }
  }
}

void sweep(const std::vector<Index>& lengths) {
  SECTION("forward") { sweep(lengths, FftDirection::forward); }
  SECTION("inverse") { sweep(lengths, FftDirection::inverse); }
}

Index resident_bytes() {
  Index pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

TEST_CASE("the sweep's long lines have the spectra it expects") {
  for (const Index n : {2310, 2 * 1051, 3 * 5 * 7 * 41, 8192}) {
    const Lines line = chirped_line(n);
    CHECK(test::relative_error(line.spectrum, test::dft(line.signal, -1)) < 1e-16);
  }
}

TEST_CASE("every length to 300", "[.sweep]") { sweep(every_length(1, 300)); }

TEST_CASE("longer lines, smooth and prime, to 2^24", "[.sweep]") {
  sweep({1 << 24, 16'777'213, 10'000'000, 4'782'969, 2 * 1'000'003, 1 << 20, 510'510, 371'293, 65'537, 30'030,
         16'807, 8192, 4099, 4096, 3000, 1009});
}

TEST_CASE("every real length from 2040 to 2100", "[.sweep]") {
  Queue queue{Context{}};
  for (const Index n : own_share(every_length(2040, 2100))) {
    const Lines lines = real_parts(chirped_line(n));
    check_lines<float>(queue, lines, true, FftDirection::forward);
    check_lines<float>(queue, lines, true, FftDirection::inverse);
  }
}

TEST_CASE("memory levels off over 300 shapes", "[.many-shapes]") {
  Queue queue{Context{}};
  const auto bytes_after = [&](Index first, Index last) {
    for (Index n = first; n <= last; ++n)
      check_lines<float>(queue, noisy_lines(n), false, FftDirection::forward);
    return resident_bytes();
  };
  const Index first = bytes_after(1, 1);
  const Index halfway = bytes_after(2, 150);
  const Index last = bytes_after(151, 300);
  CAPTURE(first, halfway, last);
  CHECK(last - halfway < (halfway - first) / 4 + (16 << 20));
  CHECK(queue.context().memory_use().bytes == 0);
}
