#include "congeal/congeal.hpp"

#include <algorithm>

#include "congeal/parts.hpp"
#include "core/pick.hpp"
#include "joint/inputs.hpp"
#include "series/series.hpp"

namespace congeal {

CongealResult congeal(const std::vector<ImageView>& items, const CongealOptions& options) {
  check_inputs(items, options);
  const auto largest = std::max_element(
      items.begin(), items.end(), [](auto& a, auto& b) { return a.grid.size() < b.grid.size(); });
  const Plan plan = plan_parts(items.size(), largest->grid, options);

  CongealOptions own = options;
  double done = 0;
  const auto options_for = [&](const Indices& indices, bool counts) -> const CongealOptions& {
    const double share = counts * double(indices.size()) / items.size();
    own.item_masks = pick(options.item_masks, indices), own.init = pick(options.init, indices);
    own.execution = part_of(options.execution, done, std::min(done + share, 1.0));
    done += share;
    return own;
  };
  const Lead lead =
      fit_sample(pick(items, plan.sample), plan, options_for(plan.sample, !is_series(options)));
  std::vector<Part> parts;
  for (const Indices& indices : plan.parts)
    parts.push_back(fit_part(pick(items, indices), indices, lead, options_for(indices, true)));
  own.execution = part_of(options.execution, 1, 1);
  return join_parts(lead, parts, own);
}

}  // namespace congeal
