// A set that is larger than its models need is congealed in part, and the rest goes down the
// funnel.
#pragma once

#include "congeal/congeal.hpp"

namespace congeal {

/// Some items, spread evenly over a set, the reference among them.
struct Subset {
  Subset(const std::vector<ImageView>& all, const CongealOptions& given, std::size_t count);

  std::vector<std::size_t> indices;
  std::vector<ImageView> items;
  /// With the masks, starts and reference of just these.
  CongealOptions options;
};

/// Makes the result of a subset that of the whole set.
void extend(const Subset& subset, const std::vector<ImageView>& all, const CongealOptions& options,
            CongealResult& result);

}  // namespace congeal
