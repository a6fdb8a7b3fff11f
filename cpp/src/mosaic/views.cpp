#include <algorithm>
#include <map>

#include "mosaic/propose.hpp"
#include "pair/keypoint_fit.hpp"

namespace congeal::mosaics {
namespace {

// Each image is matched in full with this many others, as in Brown and Lowe (2007).
constexpr std::size_t kPartners = 6;
constexpr int kOrders = 12;
// A smaller model is preferred if it keeps this share of the matches. In a narrow overlap, a
// homography is right only there.
constexpr double kAsGood = 0.9;

// From the level that they are sought on, which saves reducing the image again.
Keypoints keypoints_of(const Sheet& sheet, const KeypointOptions& options) {
  int level = 0;
  while (level < sheet.top_level() && sheet.lattice(level).size() > options.most_pixels) ++level;
  const Image grey = sheet.grey(level);
  const Grid grid(grey.lattice.shape[1], grey.lattice.shape[2]);
  Job job(kOneThread);
  Keypoints found = find_keypoints(ImageView(grey.channel(0), grid), {}, options, job);
  const float pixel = float(1 << level);
  for (Keypoint& point : found.points) point.row *= pixel, point.col *= pixel, point.scale *= pixel;
  found.pixel *= pixel;
  return found;
}

Pairs likely_pairs(const std::vector<Keypoints>& keypoints, const std::vector<int>& groups,
                   Job& job) {
  const int count = int(keypoints.size());
  std::vector<std::map<int, int>> votes(count);
  if (keypoints.size() <= kPartners + 1) {
    for (int i = 0; i < count; ++i) {
      for (int j = 0; j < i; ++j) votes[i][j] = 1;
    }
  } else {
    std::vector<std::uint8_t> descriptors;
    std::vector<int> images, owners;
    for (int i = 0; i < count; ++i) {
      const Keypoints& own = keypoints[i];
      descriptors.insert(descriptors.end(), own.descriptors.begin(), own.descriptors.end());
      images.insert(images.end(), own.points.size(), i);
      owners.insert(owners.end(), own.points.size(), groups[i]);
    }
    const auto nearest = Index(std::move(descriptors), Keypoints::kLength, kOrders, job)
                             .nearest_elsewhere(owners, job);
    for (int k = 0; k < int(nearest.size()); ++k) {
      if (nearest[k] >= 0 && nearest[nearest[k]] == k) ++votes[images[k]][images[nearest[k]]];
    }
  }
  Pairs pairs;
  for (int i = 0; i < count; ++i) {
    Pairs ranked;
    for (const auto& [other, total] : votes[i]) ranked.emplace_back(-total, other);
    std::sort(ranked.begin(), ranked.end());
    ranked.resize(std::min(ranked.size(), kPartners));
    for (const auto& one : ranked) pairs.push_back(std::minmax(i, one.second));
  }
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

KeypointFit fit_simplest(const Keypoints& source, const Keypoints& target, Model model) {
  Job job(kOneThread);
  const KeypointFit full =
      fit_keypoints(source, target, match_keypoints(source, target, job), model);
  for (const Model smaller : {Model::translation, Model::similarity}) {
    if (full.status != Status::ok || smaller >= model) break;
    const KeypointFit fit = fit_keypoints(source, target, full.inliers, smaller);
    if (fit.status == Status::ok && fit.inliers.size() >= kAsGood * full.inliers.size()) return fit;
  }
  return full;
}

}  // namespace

Proposals propose_by_keypoints(const Sheets& sheets, const std::vector<int>& groups,
                               const Pairs* only, Model model, const KeypointOptions& options,
                               Job& job) {
  const auto apart = [&](Pairs pairs) {
    const auto joined = [&](const auto& pair) { return groups[pair.first] == groups[pair.second]; };
    pairs.erase(std::remove_if(pairs.begin(), pairs.end(), joined), pairs.end());
    return pairs;
  };
  Pairs pairs = only ? apart(*only) : Pairs();
  std::vector<bool> wanted(sheets.size(), !only);
  for (const auto& [source, target] : pairs) wanted[source] = wanted[target] = true;
  std::vector<Keypoints> keypoints(sheets.size());
  job.parallel_for(sheets.size(), 1e6, [&](std::ptrdiff_t i) {
    if (wanted[i]) keypoints[i] = keypoints_of(sheets[i], options);
  });
  if (!only) pairs = apart(likely_pairs(keypoints, groups, job));

  std::vector<KeypointFit> fits(pairs.size());
  job.parallel_for(pairs.size(), 1e6, [&](std::ptrdiff_t k) {
    fits[k] = fit_simplest(keypoints[pairs[k].first], keypoints[pairs[k].second], model);
  });
  Proposals proposals;
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    if (fits[k].status != Status::ok) continue;
    proposals.push_back({pairs[k].first,
                         pairs[k].second,
                         {fits[k].target_from_source},
                         double(fits[k].inliers.size())});
  }
  return proposals;
}

}  // namespace congeal::mosaics
