#include "clkit/measure/results.hpp"

#include <algorithm>

namespace clkit::measure {
namespace {

Change change_between(const Measurement* older, const Measurement& newer) {
  if (!newer.error.empty()) return {newer.name, "failed"};
  if (older == nullptr) return {newer.name, "new"};
  if (!older->error.empty()) return {newer.name, "fixed"};
  const bool moves_data = older->bytes > 0 && newer.bytes > 0;
  const double speedup = moves_data ? newer.gigabytes_per_second() / older->gigabytes_per_second()
                                    : older->seconds / newer.seconds;
  if (older->shape != newer.shape) return {newer.name, "other size", speedup};
  const double threshold = 1 + std::max(0.05, older->spread + newer.spread);
  return {newer.name, speedup > threshold ? "faster" : speedup < 1 / threshold ? "slower" : "same", speedup};
}

}  // namespace

const Measurement* DeviceResults::find(std::string_view measurement) const {
  for (const auto* list : {&limits, &kernels}) {
    const auto found = std::ranges::find(*list, measurement, &Measurement::name);
    if (found != list->end()) return &*found;
  }
  return nullptr;
}

std::optional<double> DeviceResults::share_of_copy(const Measurement& kernel) const {
  const Measurement* copy = find("copy");
  if (copy == nullptr || !copy->error.empty() || copy->bytes == 0 || !kernel.error.empty()) return {};
  return kernel.gigabytes_per_second() / copy->gigabytes_per_second();
}

std::vector<Comparison> compare(const Results& older, const Results& newer) {
  const bool is_one_each = older.size() == 1 && newer.size() == 1;
  Results unmatched = older;
  std::vector<Comparison> comparisons;
  for (const DeviceResults& device : newer) {
    Comparison& comparison = comparisons.emplace_back(Comparison{comparisons.size(), {}});
    const auto match =
        is_one_each ? unmatched.begin() : std::ranges::find(unmatched, device.name, &DeviceResults::name);
    if (match == unmatched.end()) continue;
    for (const auto* list : {&device.limits, &device.kernels}) {
      for (const Measurement& each : *list)
        comparison.changes.push_back(change_between(match->find(each.name), each));
    }
    comparison.older = std::move(*match);
    unmatched.erase(match);
  }
  return comparisons;
}

}  // namespace clkit::measure
