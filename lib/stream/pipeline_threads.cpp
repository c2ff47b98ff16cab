#include "stream/pipeline_threads.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace clkit::stream {
namespace {

class Overlap {
 public:
  explicit Overlap(const Stages& stages) : stages_(stages), pieces_read_(stages.slots), end_(stages.blocks) {}

  void run() {
    std::vector<std::jthread> threads;
    guarded([&] {
      const Index readers =
          std::min(stages_.readers, std::min(stages_.blocks, stages_.slots) * stages_.pieces);
      for (Index n = 0; n < readers; ++n) threads.emplace_back([this] { guarded([this] { read(); }); });
      threads.emplace_back([this] { guarded([this] { write(); }); });
      enqueue();
    });
    threads.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void read() {
    for (Index ticket = 0; (ticket = next_piece_++) < stages_.blocks * stages_.pieces;) {
      const Index block = ticket / stages_.pieces;
      if (!await(slot_freed_, block, [&] { return block < written_ + stages_.slots; })) return;
      stages_.read(block, ticket % stages_.pieces);
      const std::scoped_lock lock{mutex_};
      if (++pieces_read_[block % stages_.slots] == stages_.pieces) block_read_.notify_one();
    }
  }

  void enqueue() {
    for (Index block = 0; block < stages_.blocks; ++block) {
      Index& pieces = pieces_read_[block % stages_.slots];
      if (!await(block_read_, block,
                 [&] { return pieces == stages_.pieces && block < written_ + stages_.slots; }))
        return;
      stages_.enqueue(block);
      const std::scoped_lock lock{mutex_};
      pieces = 0;
      ++enqueued_;
      block_enqueued_.notify_one();
    }
  }

  void write() {
    for (Index block = 0; block < stages_.blocks; ++block) {
      if (!await(block_enqueued_, block, [&] { return block < enqueued_; })) return;
      stages_.write(block);
      const std::scoped_lock lock{mutex_};
      ++written_;
      (stages_.pieces > 0 ? slot_freed_ : block_read_).notify_all();
    }
  }

  /// Begins the block if no other stage has. False if there is no such block, or the run has failed.
  bool await(std::condition_variable& signal, Index block, const std::function<bool()>& is_ready) {
    std::unique_lock lock{mutex_};
    signal.wait(lock, [&] { return failure_ || block >= end_ || is_ready(); });
    while (!failure_ && begun_ <= block && begun_ < end_) {
      if (stages_.begin(begun_)) {
        ++begun_;
      } else {
        end_ = begun_;
        wake_all();
      }
    }
    return !failure_ && block < end_;
  }

  void wake_all() {
    for (auto* signal : {&slot_freed_, &block_read_, &block_enqueued_}) signal->notify_all();
  }

  void guarded(const std::function<void()>& work) try { work(); } catch (...) {
    const std::scoped_lock lock{mutex_};
    if (!failure_) failure_ = std::current_exception();
    wake_all();
  }

  const Stages& stages_;
  std::atomic<Index> next_piece_ = 0;
  std::mutex mutex_;
  std::condition_variable slot_freed_;
  std::condition_variable block_read_;
  std::condition_variable block_enqueued_;
  std::vector<Index> pieces_read_;  // for each slot
  Index end_;
  Index begun_ = 0;
  Index enqueued_ = 0;
  Index written_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void run_overlapped(const Stages& stages) { Overlap{stages}.run(); }

}  // namespace clkit::stream
