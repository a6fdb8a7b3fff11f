#include "cloud/sampling.hpp"

#include "core/random.hpp"

namespace congeal::points {
namespace {

constexpr int kFacets = 4, kDirections = 3 * kFacets * kFacets;

/// The facet of a cube that a line through its centre meets.
int direction_of(const Vector& normal) {
  int face;
  normal.cwiseAbs().maxCoeff(&face);
  const auto facet = [&](int step) {
    return std::min(int((1 + normal[(face + step) % 3] / normal[face]) * kFacets / 2), kFacets - 1);
  };
  return (face * kFacets + facet(1)) * kFacets + facet(2);
}

}  // namespace

// Normal-space sampling (Rusinkiewicz and Levoy 2001) draws from each direction in turn.
std::vector<int> sample(const Surface& surface, Sampling sampling, int count, std::uint64_t seed) {
  std::vector<std::vector<int>> groups(sampling == Sampling::normals ? kDirections : 1);
  for (int i = 0; i < surface.size(); ++i) {
    groups[groups.size() > 1 ? direction_of(surface.normals[i]) : 0].push_back(i);
  }
  Random random(seed);
  std::vector<int> chosen;
  for (std::size_t turn = 0; int(chosen.size()) < std::min(count, surface.size()); ++turn) {
    std::vector<int>& group = groups[turn % groups.size()];
    if (group.empty()) continue;
    std::swap(group[random.below(int(group.size()))], group.back());
    chosen.push_back(group.back());
    group.pop_back();
  }
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

}  // namespace congeal::points
