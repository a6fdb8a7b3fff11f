#pragma once

#include <vector>

namespace congeal {

/// Those with the given indices; none if there are none at all.
template <class T>
std::vector<T> pick(const std::vector<T>& all, const std::vector<std::size_t>& indices) {
  std::vector<T> few;
  for (std::size_t i = 0; i < indices.size() && !all.empty(); ++i) few.push_back(all[indices[i]]);
  return few;
}

}  // namespace congeal
