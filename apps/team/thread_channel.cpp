#include <condition_variable>
#include <limits>
#include <mutex>
#include <optional>
#include <utility>

#include "channel.hpp"

namespace clkit::cli {
namespace {

struct Meeting {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::string> arriving;
  std::vector<std::string> complete;  // of the round before
  int arrived = 0;
  std::int64_t round = 0;
  std::int64_t taken = 0;
  std::optional<std::string> failure;
};

class ThreadChannel final : public Channel {
 public:
  ThreadChannel(std::shared_ptr<Meeting> meeting, int member, int size)
      : meeting_(std::move(meeting)), member_(member), size_(size) {}

  [[nodiscard]] int member() const override { return member_; }
  [[nodiscard]] int size() const override { return size_; }

  std::vector<std::string> gather(const std::string& message) override {
    Meeting& all = *meeting_;
    std::unique_lock lock{all.mutex};
    const std::int64_t round = all.round;
    all.arriving.resize(size_);
    all.arriving[member_] = message;
    if (++all.arrived == size_) {
      all.complete = std::exchange(all.arriving, {});
      all.arrived = 0;
      all.taken = 0;
      ++all.round;
      all.changed.notify_all();
    }
    all.changed.wait(lock, [&] { return all.failure || all.round > round; });
    if (all.failure) throw MemberFailure(*all.failure);
    has_taken_ = false;
    return all.complete;
  }

  std::int64_t take() override {
    const std::scoped_lock lock{meeting_->mutex};
    if (meeting_->failure) return std::numeric_limits<std::int64_t>::max();
    return std::exchange(has_taken_, true) ? size_ + meeting_->taken++ : member_;
  }

  bool give_up(const std::string& cause) override {
    const std::scoped_lock lock{meeting_->mutex};
    if (!meeting_->failure) meeting_->failure = cause;
    meeting_->changed.notify_all();
    return true;
  }

  void abort(int status) override { std::_Exit(status); }

 private:
  std::shared_ptr<Meeting> meeting_;
  int member_;
  int size_;
  bool has_taken_ = false;
};

}  // namespace

std::vector<std::unique_ptr<Channel>> thread_channels(int size) {
  const auto meeting = std::make_shared<Meeting>();
  std::vector<std::unique_ptr<Channel>> channels(size);
  for (int member = 0; member < size; ++member)
    channels[member] = std::make_unique<ThreadChannel>(meeting, member, size);
  return channels;
}

}  // namespace clkit::cli
