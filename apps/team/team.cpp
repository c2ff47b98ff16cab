#include "team.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdio>

#include "options.hpp"

namespace clkit::cli {
namespace {

std::string machine_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

}  // namespace

int Team::run(const std::vector<std::string>& words, const Work& work) {
  Team team{work, nullptr, false};
  return team.play([&] {
    team.channel_ = rank_channel();
    team.has_ranks_ = team.channel_ != nullptr;
    const std::string line = fmt::to_string(fmt::join(words, std::string(1, '\0')));
    if (const auto lines = team.gather(line); std::ranges::count(lines, line) < team.size()) {
      team.has_heard_failure_ = true;
      throw UsageError("the ranks were given different commands; CLKIT_MPI=off lets each work on its own");
    }
    team.leads() ? team.lead() : team.follow();
  });
}

int Team::play(const std::function<void()>& part) try {
  part();
  return 0;
} catch (const UsageError& error) {
  return fail(error.what(), 2);
} catch (const std::bad_alloc&) {
  return fail("out of memory", 1);
} catch (const std::exception& error) {
  return fail(error.what(), 1);
}

// The leader speaks for all, and a launcher takes its status, unless it is too busy to hear in time.
int Team::fail(const std::string& cause, int status) {
  const std::string message = leads() || !has_ranks_ ? cause : fmt::format("rank {}: {}", member(), cause);
  const auto print = [&] { std::fprintf(stderr, "clkit: %s\n", message.c_str()); };
  if (leads()) print();
  if (channel_ && !has_heard_failure_ && !channel_->give_up(message)) {
    if (!leads()) print();
    channel_->abort(status);
  }
  return leads() ? status : 0;
}

void Team::lead() {
  work_(*this);
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) throw Error("cannot write to standard output");
  gather();
}

void Team::follow() {
  if (gather()[0].empty()) return;
  assemble();
  work_(*this);
  gather();
}

void Team::summon(int threads, const std::string& orders) {
  if (!has_ranks_) {
    std::vector<std::unique_ptr<Channel>> channels = thread_channels(threads);
    channel_ = std::move(channels[0]);
    for (int member = 1; member < threads; ++member) {
      threads_.emplace_back([work = work_, channel = std::move(channels[member])]() mutable {
        Team team{std::move(work), std::move(channel), false};
        team.play([&] { team.follow(); });
      });
    }
  }
  orders_ = orders;
  gather("come");
  assemble();
}

void Team::assemble() {
  is_summoned_ = true;
  orders_ = from_leader(orders_);
  machines_ = gather(machine_name());
}

int Team::neighbours_before(int end) const {
  if (!is_summoned_) return end > member() ? 1 : 0;
  return static_cast<int>(std::count(machines_.begin(), machines_.begin() + end, machines_[member()]));
}

std::vector<std::string> Team::gather(const std::string& message) try {
  return channel_ ? channel_->gather(message) : std::vector{message};
} catch (const MemberFailure&) {
  has_heard_failure_ = true;
  throw;
}

std::vector<Index> Team::gather(Index number) {
  std::vector<Index> numbers;
  for (const std::string& text : gather(std::to_string(number))) numbers.push_back(std::stoll(text));
  return numbers;
}

}  // namespace clkit::cli
