#pragma once

#include <functional>
#include <thread>

#include "channel.hpp"
#include "clkit/shape.hpp"

namespace clkit::cli {

/// One member's view of those that share a job: threads with a device each, or MPI ranks. Member 0 leads. It
/// runs the command line, and summons the others once it has checked that there is work to share. They then
/// run the same line, so all come to the same meetings in the same order.
class Team {
 public:
  using Work = std::function<void(Team&)>;

  /// All that this process does, errors' messages included. Returns its exit status.
  static int run(const std::vector<std::string>& words, const Work& work);

  [[nodiscard]] int member() const { return channel_ ? channel_->member() : 0; }
  [[nodiscard]] int size() const { return channel_ ? channel_->size() : 1; }
  [[nodiscard]] bool leads() const { return member() == 0; }
  [[nodiscard]] bool has_ranks() const { return has_ranks_; }

  /// For the leader, once. `threads` counts itself, and does not apply to ranks.
  void summon(int threads, const std::string& orders);
  [[nodiscard]] bool is_summoned() const { return is_summoned_; }
  [[nodiscard]] const std::string& orders() const { return orders_; }

  /// The name of each member's machine.
  [[nodiscard]] const std::vector<std::string>& machines() const { return machines_; }
  [[nodiscard]] int place_on_machine() const { return neighbours_before(member()); }
  [[nodiscard]] int members_on_machine() const { return neighbours_before(size()); }

  // Meetings. They throw if another member has failed.
  std::vector<std::string> gather(const std::string& message = {});
  std::vector<Index> gather(Index number);
  template <class T>
  T from_leader(const T& value) {
    return gather(leads() ? value : T{})[0];
  }

  /// See Channel::take().
  Index take() { return channel_->take(); }

 private:
  Team(Work work, std::unique_ptr<Channel> channel, bool has_ranks)
      : work_(std::move(work)), channel_(std::move(channel)), has_ranks_(has_ranks) {}

  int play(const std::function<void()>& part);
  int fail(const std::string& cause, int status);
  void lead();
  void follow();
  void assemble();
  [[nodiscard]] int neighbours_before(int end) const;

  Work work_;
  std::unique_ptr<Channel> channel_;
  bool has_ranks_;
  bool is_summoned_ = false;
  bool has_heard_failure_ = false;
  std::string orders_;
  std::vector<std::string> machines_;
  std::vector<std::jthread> threads_;
};

}  // namespace clkit::cli
