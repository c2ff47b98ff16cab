#include "progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace clkit::cli {
namespace {

constexpr std::chrono::milliseconds first_delay{300};
constexpr std::chrono::milliseconds interval{100};
constexpr std::size_t bar_width = 24;

std::size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string format_rate(double bytes_a_second) {
  if (bytes_a_second == 0) return "";
  return bytes_a_second >= 1e9 ? fmt::format("{:.1f} GB/s", bytes_a_second / 1e9)
                               : fmt::format("{:.0f} MB/s", bytes_a_second / 1e6);
}

std::string format_time(double seconds) {
  const Index whole = std::lround(std::ceil(seconds));
  return whole >= 3600 ? fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60)
                       : fmt::format("{}:{:02}", whole / 60, whole % 60);
}

}  // namespace

void Progress::enable() {
  is_enabled_ = ::isatty(STDERR_FILENO) == 1;
  next_draw_ = Clock::now() + first_delay;
}

void Progress::start_file(Index number, Index count) {
  file_ = number;
  files_ = count;
  if (number == 0) start_ = Clock::now();
}

void Progress::start(std::string label) {
  label_ = std::move(label);
  earlier_bytes_ += std::exchange(bytes_, 0);
  if (files_ == 1) update(0, 0);
}

void Progress::update(double share, Index bytes) {
  if (!is_enabled_) return;
  const Clock::time_point now = Clock::now();
  if (files_ == 1 && share == 0) {
    start_ = now;
    share_ = 0;
    earlier_bytes_ = 0;
  }
  bytes_ = bytes;
  share_ =
      std::max(share_, (static_cast<double>(file_) + std::min(share, 1.0)) / static_cast<double>(files_));
  if (now < next_draw_ || share_ == 0) return;
  next_draw_ = now + interval;

  const double seconds = std::chrono::duration<double>(now - start_).count();
  std::string line = fmt::format("[{:<{}}] {:3.0f}%  {}  {} left  {}{}",
                                 std::string(static_cast<std::size_t>(share_ * bar_width), '='), bar_width,
                                 std::floor(100 * share_),
                                 format_rate(static_cast<double>(earlier_bytes_ + bytes_) / seconds),
                                 format_time(seconds * (1 - share_) / share_),
                                 files_ > 1 ? fmt::format("{}/{} ", file_ + 1, files_) : "", label_);
  line.resize(std::min(line.size(), terminal_width() - 1));  // a wrapped line could not be redrawn
  std::fputs(("\r" + line + "\033[K").c_str(), stderr);
  is_shown_ = true;
}

void Progress::clear() {
  if (std::exchange(is_shown_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace clkit::cli
