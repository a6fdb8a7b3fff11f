#pragma once

#include <algorithm>
#include <vector>

namespace congeal {

/// Those with the given indices; none if there are none at all.
template <class T>
std::vector<T> pick(const std::vector<T>& all, const std::vector<std::size_t>& indices) {
  std::vector<T> few;
  for (std::size_t i = 0; i < indices.size() && !all.empty(); ++i) few.push_back(all[indices[i]]);
  return few;
}

/// Up to `most` of them, evenly spread, from the first on.
template <class T>
std::vector<T> a_few(const std::vector<T>& all, std::size_t most) {
  std::vector<T> few;
  for (std::size_t k = 0, count = std::min(all.size(), most); k < count; ++k)
    few.push_back(all[k * all.size() / count]);
  return few;
}

}  // namespace congeal
