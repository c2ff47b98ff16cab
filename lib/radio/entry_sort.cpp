#include "radio/entry_sort.hpp"

#include <algorithm>
#include <bit>

namespace clkit::radio {

EntrySort::EntrySort(const Context& context, Index capacity, Index most_counts)
    : entries_(context, {capacity}), spare_(context, {capacity}) {
  const Device& device = context.device();
  const bool is_simd = device.vector_bytes > 0;
  scan_run_ = is_simd ? 1 << 14 : 32;
  // A group's entries must number less than 2^16.
  sort_run_ = is_simd ? 1 << 15 : 8;
  const int widest_group = is_simd ? 1 : 128;
  digit_bits_ = is_simd ? 10 : 6;
  while (Index{2 * widest_group + 8} << digit_bits_ > device.local_memory_bytes && digit_bits_ > 1)
    --digit_bits_;
  const auto spec = [&](const char* entry) {
    return KernelSpec{embedded("radio/sort.cl"),
                      entry,
                      {{"SCAN_RUN", scan_run_}, {"SORT_RUN", sort_run_}, {"MOST_DIGITS", 1 << digit_bits_}}};
  };
  sort_digit_ = {context, widest_group, [&](int) { return spec("sort_digit"); }};
  const int group_size = sort_digit_.group_size();
  total_runs_ = {context, group_size, [&](int) { return spec("total_runs"); }};
  scan_runs_ = {context, group_size, [&](int) { return spec("scan_runs"); }};

  starts_ = {context, {ceil_div(capacity, Index{sort_run_} * group_size) << digit_bits_}};
  for (Index length = std::max(starts_.size(), most_counts); length > scan_run_;) {
    length = ceil_div(length, scan_run_);
    run_totals_.emplace_back(context, Shape{length});
  }
}

void EntrySort::scan(Queue& queue, cl_mem counts, Index length, std::size_t level) {
  const Launch runs{.items = {ceil_div(length, scan_run_)}};
  cl_mem totals = length > scan_run_ ? run_totals_[level].native() : nullptr;
  if (totals != nullptr) {
    total_runs_(queue, runs, counts, static_cast<cl_uint>(length), totals);
    scan(queue, totals, runs.items.x, level + 1);
  }
  scan_runs_(queue, runs, counts, static_cast<cl_uint>(length), totals);
}

void EntrySort::sort(Queue& queue, Index length, Index highest_key) {
  const auto key_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(highest_key)));
  const Index groups = ceil_div(length, Index{sort_run_} * sort_digit_.group_size());
  const Launch launch{.items = {groups * sort_digit_.group_size()}, .bytes = length * Index{sizeof(Entry)}};
  for (int shift = 0; shift < key_bits;) {
    const auto bits = static_cast<int>(ceil_div(key_bits - shift, ceil_div(key_bits - shift, digit_bits_)));
    sort_digit_(queue, launch, entries(), static_cast<cl_uint>(length), shift, 1 << bits, starts_.native(),
                nullptr);
    scan(queue, starts_.native(), groups << bits);
    sort_digit_(queue, launch, entries(), static_cast<cl_uint>(length), shift, 1 << bits, starts_.native(),
                spare());
    std::swap(entries_, spare_);
    shift += bits;
  }
}

}  // namespace clkit::radio
