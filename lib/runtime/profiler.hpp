#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "clkit/runtime/handle.hpp"
#include "clkit/runtime/profile.hpp"

namespace clkit {

/// Turns a queue's events into profile rows and trace spans.
class Profiler {
 public:
  explicit Profiler(bool keep_spans) : keep_spans_(keep_spans) {}

  /// Times `last` alone or, given `marker`, from the marker's end to the end of `last`.
  void add(std::string_view name, Index bytes, Handle<cl_event> last, Handle<cl_event> marker = {});

  /// Reads the times of the events that have finished, without waiting.
  void collect();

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
  std::deque<Pending> pending_;
};

}  // namespace clkit
