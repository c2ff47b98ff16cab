#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

namespace clkit::cli {

/// The slips between two words: a letter added, lost or changed, or two swapped. Case costs nothing.
inline std::size_t typing_distance(const std::string& a, const std::string& b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      cost[i][j] = i == 0 || j == 0
                       ? i + j
                       : std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + !same(i, j)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j))
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

/// The name that `typed` most likely stands for, by a slip or as a part of it. Empty if none is near.
inline std::string likely_meant(const std::string& typed, const std::vector<std::string>& names) {
  const std::size_t letters = typed.size() - std::min(typed.find_first_not_of('-'), typed.size());
  std::string best;
  std::size_t least = letters < 3 ? 0 : letters < 6 ? 2 : 3;
  for (const std::string& name : names) {
    const std::size_t distance = typing_distance(typed.substr(0, 100), name);
    if (distance < least) best = name, least = distance;
  }
  const auto whole =
      std::ranges::find_if(names, [&](const std::string& name) { return name.find(typed) != name.npos; });
  return best.empty() && letters >= 3 && whole != names.end() ? *whole : best;
}

}  // namespace clkit::cli
