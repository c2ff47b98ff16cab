#pragma once

#include "clkit/measure/benchmark.hpp"
#include "options.hpp"
#include "progress.hpp"

// What `bench` and `tune` share.
namespace clkit::cli {

inline void declare_size(Options& options, std::optional<Index>& side) {
  options.add("--size", "N",
              "The side of the images, halved until they fit (default: 8192 on a GPU, else 4096)",
              store(side, [](const std::string& text) {
                return to_integer(text, measure::smallest_side, measure::largest_side);
              }));
}

inline void declare_only(Options& options, const std::string& help, std::vector<std::string>& selectors,
                         const std::vector<std::string>& names) {
  const auto checked = [names](const std::string& selector) {
    measure::select_names(names, {selector});
    return selector;
  };
  options.add("--only", "NAME[,NAME]", help, store_list(selectors, checked)).repeatable();
}

/// One bar for all the steps on a device.
inline measure::OnStep shown_on(Progress& progress, const std::string& device) {
  return [&progress, device](Index number, Index count, const std::string& name) {
    progress.start_file(number, count);
    progress.start(name + " on " + device);
    progress.update(0, 0);
  };
}

}  // namespace clkit::cli
