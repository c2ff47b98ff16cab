#pragma once

#include <vector>

#include "clkit/radio/sample_source.hpp"
#include "clkit/radio/samples.hpp"
#include "clkit/runtime/queue.hpp"

namespace clkit {

/// The most host memory that reading `source` takes.
template <class T>
Index reading_bytes(const SampleSource<T>& source);

struct BlockPlan {
  Index length = 0;  ///< In samples.
  bool keeps_all = false;

  bool operator==(const BlockPlan&) const = default;
};

/// The samples that are not skipped, on the device: all at once, or one block after another.
template <class T>
class SampleBlocks {
 public:
  struct Block {
    View<double> uvw;
    View<std::complex<T>> values;
    View<T> weights;
  };
  using Visit = std::function<void(const Block&)>;

  /// `samples` is what survey_samples() counted.
  SampleBlocks(const Context& context, SampleSource<T> source, Index samples, const BlockPlan& plan);

  [[nodiscard]] const BlockPlan& plan() const { return plan_; }
  [[nodiscard]] bool is_loaded() const { return is_loaded_; }
  /// Reads the source, unless the blocks have been kept, with whatever changes `visit` made to them.
  void for_each(Queue& queue, const Visit& visit);

 private:
  void read(Queue& queue, const Visit& visit);

  SampleSource<T> source_;
  Index samples_;
  BlockPlan plan_;
  std::vector<Block> blocks_;
  bool is_loaded_ = false;
};

}  // namespace clkit
