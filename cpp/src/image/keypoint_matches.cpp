#include <algorithm>

#include "image/keypoints.hpp"
#include "kernels/feature_kernels.hpp"

namespace congeal {
namespace {

using kernels::Nearest;
constexpr std::size_t kLength = Keypoints::kLength;

// The nearest descriptor must be within this share of the distance to the next.
constexpr float kMostRatio = 0.85f;
// Descriptors in one task.
constexpr std::size_t kGroup = 128;

std::vector<Nearest> find_nearest(const std::vector<std::uint8_t>& descriptors,
                                  const std::vector<std::uint8_t>& others, Job& job) {
  const std::size_t count = descriptors.size() / kLength, other_count = others.size() / kLength;
  Buffer table(others.size() + other_count);
  std::copy(others.begin(), others.end(), table.data());
  for (std::size_t j = 0; j < other_count; ++j)
    table[others.size() + j] = Eigen::VectorXf::Map(&table[j * kLength], kLength).squaredNorm();
  std::vector<Nearest> nearest(count);
  job.parallel_for((count + kGroup - 1) / kGroup, double(kGroup * other_count), [&](std::size_t g) {
    kernels::features().nearest(&descriptors[g * kGroup * kLength],
                                int(std::min(kGroup, count - g * kGroup)), table.data(),
                                int(other_count), &nearest[g * kGroup]);
  });
  return nearest;
}

}  // namespace

std::vector<KeypointMatch> match_keypoints(const Keypoints& source, const Keypoints& target,
                                           Job& job) {
  if (target.descriptors.empty()) return {};
  const std::vector<Nearest> forth = find_nearest(source.descriptors, target.descriptors, job);
  std::vector<int> clear;
  std::vector<std::uint8_t> chosen;
  for (int i = 0; i < int(forth.size()); ++i) {
    if (!(forth[i].first < kMostRatio * kMostRatio * forth[i].second)) continue;
    const auto partner = target.descriptors.begin() + forth[i].index * kLength;
    clear.push_back(i), chosen.insert(chosen.end(), partner, partner + kLength);
  }
  const std::vector<Nearest> back = find_nearest(chosen, source.descriptors, job);
  std::vector<KeypointMatch> matches;
  for (std::size_t k = 0; k < clear.size(); ++k) {
    if (back[k].index == clear[k]) matches.push_back({clear[k], forth[clear[k]].index});
  }
  const auto ratio = [&](KeypointMatch m) {
    return forth[m.source].first / forth[m.source].second;
  };
  std::stable_sort(matches.begin(), matches.end(),
                   [&](KeypointMatch a, KeypointMatch b) { return ratio(a) < ratio(b); });
  return matches;
}

}  // namespace congeal
