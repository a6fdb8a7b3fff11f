#include "joint/subset.hpp"

#include <algorithm>
#include <cmath>

#include "geometry/poses.hpp"
#include "joint/inputs.hpp"

namespace congeal {
namespace {

template <class T>
std::vector<T> pick(const std::vector<T>& all, const std::vector<std::size_t>& indices) {
  std::vector<T> few;
  for (std::size_t i = 0; i < indices.size() && !all.empty(); ++i) few.push_back(all[indices[i]]);
  return few;
}

// Gives the output the mean pose of all the items that are ok.
void centre(const std::vector<ImageView>& items, Model model, CongealResult& result) {
  const Frame frame = template_frame(result.grid, {});
  const auto place = [&](std::size_t i, const std::vector<Transform>& by) {
    return frame.place(items[i].grid, &by[i]);
  };
  PoseSum sum;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (result.status[i] == Status::ok)
      sum.add(place(i, result.starts) * place(i, result.transforms).inverse(), result.grid.dims());
  }
  const Matrix gauge = sum.centring(Family(model, result.grid.dims()));
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (result.scores[i] != 0)
      result.transforms[i] = frame.transform(place(i, result.transforms), gauge);
  }
  for (Funnel::Step& step : result.funnel.steps) Matrix::Map(step.gauge.data()) *= gauge;
}

}  // namespace

Subset::Subset(const std::vector<ImageView>& all, const CongealOptions& given, std::size_t count)
    : options(given) {
  count = std::min(count, all.size());
  for (std::size_t i = 0; i < count; ++i) indices.push_back(i * all.size() / count);
  if (given.reference) {
    const auto place =
        std::upper_bound(indices.begin(), indices.end(), std::size_t(*given.reference)) - 1;
    *place = *given.reference, options.reference = int(place - indices.begin());
  }
  items = pick(all, indices);
  options.item_masks = pick(given.item_masks, indices), options.init = pick(given.init, indices);
}

void extend(const Subset& subset, const std::vector<ImageView>& all, const CongealOptions& options,
            CongealResult& result) {
  std::vector<std::size_t> rest;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!std::binary_search(subset.indices.begin(), subset.indices.end(), i)) rest.push_back(i);
  }
  const Alignments others = align_to_funnel(
      pick(all, rest), result.funnel,
      {pick(options.item_masks, rest), pick(options.init, rest), options.execution});
  const auto merge = [&](auto& fitted, const auto& funnelled) {
    std::decay_t<decltype(fitted)> whole(all.size());
    for (std::size_t k = 0; k < fitted.size(); ++k) whole[subset.indices[k]] = fitted[k];
    for (std::size_t k = 0; k < rest.size(); ++k) whole[rest[k]] = funnelled[k];
    fitted = std::move(whole);
  };
  merge(result.transforms, others.transforms), merge(result.starts, others.starts);
  merge(result.status, others.status), merge(result.scores, others.scores);
  const Bounds& bounds = options.bounds;
  const bool bounded = std::isfinite(std::min({bounds.shift, bounds.rotation, bounds.scale}));
  if (!options.reference && !bounded && result.funnel.standard.coherent &&
      result.funnel.standard.constrained)
    centre(all, options.model, result);
}

}  // namespace congeal
