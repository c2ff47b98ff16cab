#pragma once

#include "stream/transform_stages.hpp"

namespace clkit::stream {

/// An input of zeros.
Port zeros(const Shape& shape);

/// For work whose plans exist already.
inline Planner running(const BlockFunction& function) {
  return [function](Queue&, const Shape&) { return function; };
}

/// A job of several trips through pipelines, with the arrays that wait between them.
class Workspace {
 public:
  /// The number of `trips` only paces the progress reports.
  Workspace(Queue& queue, PipelineOptions options, Index trips);

  [[nodiscard]] Queue& queue() const { return queue_; }
  [[nodiscard]] bool is_double() const { return options_.is_double; }
  [[nodiscard]] const Usage& usage() const { return usage_; }

  /// Of the budget, what the device can still give.
  [[nodiscard]] Index spare_bytes() const;
  /// Room for an array, which a later trip may read.
  Port store(const Shape& shape, bool holds_complex = false);

  void run(const Port& input, const Operations& operations, const Port& output);
  /// The half spectrum, with FftNorm::forward, of the array of `shape` that `before` makes of `input`. Throws
  /// NotFinite.
  Port transform(const Port& input, const Operations& before, const Shape& shape);
  /// The inverse, to a real array of `shape`.
  void transform_back(const Port& spectrum, const Operations& before, const Shape& shape,
                      const Operations& after, const Port& output);

 private:
  PipelineOptions next_trip();
  void record(const Usage& trip) { usage_ = followed_by(usage_, trip); }

  Queue& queue_;
  PipelineOptions options_;
  Index trips_;
  Index started_ = 0;
  Usage usage_;
};

}  // namespace clkit::stream
