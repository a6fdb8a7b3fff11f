#include "congeal/parts.hpp"

#include <algorithm>
#include <cmath>

#include "core/require.hpp"
#include "joint/gauge.hpp"
#include "joint/inputs.hpp"
#include "joint/together.hpp"
#include "sensor/pattern.hpp"
#include "series/series.hpp"

namespace congeal {
namespace {

// A funnel pays for a series that is so many times as long as its sample.
constexpr std::size_t kLeastSaving = 2;
// Members step until the last of them has settled, and an item of a funnel only until it has. Scans
// that stop at this share of the tolerance end as close as the members do.
constexpr double kScanToleranceShare = 0.25;

// The options for some of a set's items, among which the reference may not be.
CongealOptions among(const std::vector<ImageView>& items, const Indices& indices,
                     CongealOptions options) {
  require(!items.empty() && items.size() == indices.size(), "there are ", items.size(),
          " items for ", indices.size(), " indices");
  const auto found = std::find(indices.begin(), indices.end(), options.reference.value_or(-1));
  options.reference = std::nullopt;
  if (found != indices.end()) options.reference = int(found - indices.begin());
  check_items(items, options);
  return options;
}

// For items that have no funnel to pass through, as the sample was blank.
Alignments left_alone(const std::vector<ImageView>& items, const Grid& grid,
                      const CongealOptions& options) {
  const Frame frame = template_frame(grid, {});
  Alignments left{grid,
                  {},
                  {},
                  std::vector(items.size(), Status::underconstrained),
                  std::vector(items.size(), 0.0)};
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Matrix placement =
        frame.place(items[i].grid, options.init.empty() ? nullptr : &options.init[i]);
    left.starts.push_back(frame.transform(placement, Matrix::Identity()));
  }
  left.transforms = left.starts;
  return left;
}

// Puts what is known of each item in its place in the set.
void gather(const Part& part, Alignments& whole) {
  for (std::size_t k = 0; k < part.indices.size(); ++k) {
    const std::size_t i = part.indices[k];
    whole.transforms.at(i) = part.transforms.at(k), whole.starts[i] = part.starts.at(k);
    whole.status[i] = part.status.at(k), whole.scores[i] = part.scores.at(k);
  }
}

}  // namespace

Lead fit_sample(const std::vector<ImageView>& items, const Plan& plan,
                const CongealOptions& given) {
  const CongealOptions options = among(items, plan.sample, given);
  Job job(options.execution);
  Lead lead;
  lead.count = plan.count;
  // Neither scans nor distinct objects are views of one scene through one sensor.
  if (!options.scanner && !is_of_edges(options.features))
    lead.pattern = find_pattern(items, options.item_masks, options.model, job);
  CongealResult& fit = lead.sample;
  if (!is_series(options)) {
    fit = fit_together(clear(items, options.item_masks, lead.pattern, job).views, options);
    if (options.scanner && !fit.funnel.steps.empty() && items.size() < plan.count)
      fit.funnel.steps.back().tolerance *= kScanToleranceShare;
  } else {
    fit.grid = template_grid(items, options);
    if (plan.count < kLeastSaving * items.size() || options.scanner) return lead;
    auto steady = fit_if_steady(clear(items, options.item_masks, lead.pattern, job).views,
                                plan.sample, fit.grid, options, job);
    if (!steady || !steady->funnel.standard.coherent) return lead;
    fit = std::move(*steady);
  }
  lead.sample.indices = plan.sample;
  return lead;
}

Part fit_part(const std::vector<ImageView>& items, const Indices& indices, const Lead& lead,
              const CongealOptions& given) {
  const CongealOptions options = among(items, indices, given);
  const Funnel& funnel = lead.sample.funnel;
  Job job(options.execution);
  const Cleared cleared = clear(items, options.item_masks, lead.pattern, job);
  Part part;
  if (lead.sample.indices.empty()) {
    part = fit_stretch(cleared.views, indices, lead.count, lead.sample.grid, options);
  } else {
    static_cast<Alignments&>(part) =
        funnel.steps.empty()
            ? left_alone(items, lead.sample.grid, options)
            : align_to_funnel(cleared.views, funnel,
                              {options.item_masks, options.init, options.execution});
    if (is_series(options)) follow_excursions(cleared.views, options, part);
  }
  part.indices = indices;
  return part;
}

CongealResult join_parts(const Lead& lead, const std::vector<Part>& parts,
                         const CongealOptions& options) {
  std::size_t count = is_series(options) ? 0 : lead.sample.indices.size();
  for (const Part& part : parts) count += part.indices.size();
  require(count == lead.count, "the parts hold ", count, " of the set's ", lead.count, " items");
  CongealResult result = lead.sample;
  if (parts.empty()) return result;

  result.transforms.resize(count), result.starts.resize(count);
  result.status.resize(count), result.scores.resize(count);
  for (const Part& part : parts) gather(part, result);
  gather(lead.sample, result);
  if (lead.sample.indices.empty()) {
    join_stretches(parts, options, result);
  } else if (!options.reference && !is_bounded(options)) {
    reframe(mean_pose(result, options), result);
  }
  return result;
}

}  // namespace congeal
