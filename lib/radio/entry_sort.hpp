#pragma once

#include "clkit/runtime/kernel.hpp"

// The host's side of cl/radio/sort.cl.
namespace clkit::radio {

/// A key, then a payload.
using Entry = cl_uint2;

/// Sorts entries by key, keeping the order of equal ones.
class EntrySort {
 public:
  EntrySort() = default;
  /// `most_counts` is the longest array for scan().
  EntrySort(const Context& context, Index capacity, Index most_counts = 0);

  [[nodiscard]] Index capacity() const { return entries_ ? entries_.size() : 0; }
  /// The caller fills these, and finds them sorted here. Ask again after sorting.
  [[nodiscard]] cl_mem entries() const { return entries_.native(); }
  /// As much memory again, which is free between sorts.
  [[nodiscard]] cl_mem spare() const { return spare_.native(); }

  void sort(Queue& queue, Index length, Index highest_key);
  /// Replaces each count by the total of those before it.
  void scan(Queue& queue, cl_mem counts, Index length, std::size_t level = 0);

 private:
  int scan_run_ = 0;
  int sort_run_ = 0;
  int digit_bits_ = 0;
  Kernel<cl_mem, cl_uint, cl_mem> total_runs_;
  Kernel<cl_mem, cl_uint, cl_mem> scan_runs_;
  Kernel<cl_mem, cl_uint, cl_int, cl_int, cl_mem, cl_mem> sort_digit_;
  Array<Entry> entries_;
  Array<Entry> spare_;
  Array<cl_uint> starts_;
  std::vector<Array<cl_uint>> run_totals_;  // For each level of a scan.
};

}  // namespace clkit::radio
