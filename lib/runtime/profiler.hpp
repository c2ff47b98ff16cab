#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "clkit/runtime/device.hpp"
#include "clkit/runtime/profile.hpp"

namespace clkit {

/// Without one, every time in a profile is 0. Rusticl reports made-up ones.
bool has_timer(const Device& device);

/// Turns a queue's events into profile rows and trace spans.
class Profiler {
 public:
  Profiler(bool keep_spans, bool has_timer) : keep_spans_(keep_spans), has_timer_(has_timer) {}

  /// Times `last` alone or, given `marker`, from the marker's end to the end of `last`.
  void add(std::string_view name, Index bytes, Handle<cl_event> last, Handle<cl_event> marker = {});

  /// Reads the times of the events that have finished, without waiting.
  void collect();

  /// Waits for every event first. On Rusticl they may still be open after their queue has finished.
  void collect_all();

  std::string prefix;
  std::vector<ProfileRow> rows;
  std::vector<TraceSpan> spans;

 private:
  struct Pending {
    std::string label;
    Index bytes;
    Handle<cl_event> last;
    Handle<cl_event> marker;
  };

  bool keep_spans_;
  bool has_timer_;
  std::deque<Pending> pending_;
};

}  // namespace clkit
