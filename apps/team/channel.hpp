#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace clkit::cli {

/// What another member gave up with.
struct MemberFailure : std::runtime_error {
  using runtime_error::runtime_error;
};

/// How one member of a team, a thread or an MPI rank, reaches the others.
class Channel {
 public:
  virtual ~Channel() = default;
  [[nodiscard]] virtual int member() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Waits until every member has called it, and returns their messages in order. Throws MemberFailure.
  virtual std::vector<std::string> gather(const std::string& message) = 0;
  /// A number that no member has taken since the last gather(), starting with member(). Each member's numbers
  /// rise, and none below a count is left out if all take until they pass it. Any thread may call it.
  virtual std::int64_t take() = 0;
  /// In place of the next gather(). False if the others are too busy to hear it.
  virtual bool give_up(const std::string& cause) = 0;
  /// Ends all members at once.
  virtual void abort(int status) = 0;
};

/// One for each of `size` threads. Numbers go to whoever asks first.
std::vector<std::unique_ptr<Channel>> thread_channels(int size);

/// Null unless an MPI launcher started this process among others. Throws if they cannot be reached.
std::unique_ptr<Channel> rank_channel();

}  // namespace clkit::cli

/// The one function of the MPI module. It starts MPI, and deleting the result ends it.
extern "C" clkit::cli::Channel* clkit_open_mpi_channel();
