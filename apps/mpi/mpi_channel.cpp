// A module of its own, so that only a command under an MPI launcher loads MPI. MPI's errors end all ranks.

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <thread>

#include "team/channel.hpp"

namespace clkit::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// Sleeps between looks, since a rank that spins takes a core from those that work.
bool wait_until(MPI_Request& request, Clock::time_point deadline) {
  for (int looks = 0;; ++looks) {
    int is_done = 0;
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    if (is_done != 0 || Clock::now() > deadline) return is_done != 0;
    if (looks > 100) std::this_thread::sleep_for(std::chrono::microseconds{std::min(looks, 1000)});
  }
}

class MpiChannel final : public Channel {
 public:
  MpiChannel() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    lengths_.resize(size_);
  }
  MpiChannel(const MpiChannel&) = delete;
  MpiChannel& operator=(const MpiChannel&) = delete;
  ~MpiChannel() override { MPI_Finalize(); }

  [[nodiscard]] int member() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  std::vector<std::string> gather(const std::string& message) override {
    const std::string marked = goes_on + message;
    exchange_lengths(marked, Clock::time_point::max());
    std::vector<std::string> messages = exchange_texts(marked);
    for (int rank = 0; rank < size_; ++rank) {
      const bool has_failed = messages[rank][0] == gives_up;
      messages[rank].erase(0, 1);
      if (has_failed) throw MemberFailure(messages[rank]);
    }
    taken_ = 0;
    return messages;
  }

  // In turn, because asking another rank could mean waiting until that next calls MPI.
  std::int64_t take() override { return rank_ + size_ * taken_++; }

  bool give_up(const std::string& cause) override {
    const std::string marked = gives_up + cause;
    if (!exchange_lengths(marked, Clock::now() + std::chrono::seconds{2})) return false;
    exchange_texts(marked);
    return true;
  }

  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  static constexpr char goes_on = '+';
  static constexpr char gives_up = '-';

  bool exchange_lengths(const std::string& text, Clock::time_point deadline) {
    if (std::ssize(text) > std::numeric_limits<int>::max() / size_)
      throw std::length_error("the report or trace is too large to send between ranks");
    length_ = static_cast<int>(text.size());
    MPI_Iallgather(&length_, 1, MPI_INT, lengths_.data(), 1, MPI_INT, MPI_COMM_WORLD, &request_);
    return wait_until(request_, deadline);
  }

  std::vector<std::string> exchange_texts(const std::string& text) {
    std::vector<int> starts(size_ + 1);
    for (int rank = 0; rank < size_; ++rank) starts[rank + 1] = starts[rank] + lengths_[rank];
    std::string all(starts.back(), '\0');
    MPI_Iallgatherv(text.data(), length_, MPI_CHAR, all.data(), lengths_.data(), starts.data(), MPI_CHAR,
                    MPI_COMM_WORLD, &request_);
    wait_until(request_, Clock::time_point::max());
    std::vector<std::string> texts(size_);
    for (int rank = 0; rank < size_; ++rank) texts[rank] = all.substr(starts[rank], lengths_[rank]);
    return texts;
  }

  int rank_ = 0;
  int size_ = 1;
  std::int64_t taken_ = 0;
  // A request that timed out still refers to these.
  MPI_Request request_ = MPI_REQUEST_NULL;
  int length_ = 0;
  std::vector<int> lengths_;
};

}  // namespace
}  // namespace clkit::cli

clkit::cli::Channel* clkit_open_mpi_channel() { return new clkit::cli::MpiChannel; }
