#include "cloud/shapes.hpp"

#include <numeric>

namespace congeal::points {

using kernels::kBlock;
using kernels::kDescriptorSize;

std::ptrdiff_t Shapes::offset(int point, int bin) {
  return (std::ptrdiff_t{point / kBlock} * kDescriptorSize + bin) * kBlock + point % kBlock;
}

Shapes::Shapes(const Surface& surface, Job& job) : Shapes(surface.size()) {
  constexpr double kRadius = 6.0;  // In voxels.
  for_chunks(size_, 300, job, [&](int first, int last) {
    kernels::clouds().describe(surface.tree.view(), surface.normals.view(), first, last,
                               float(kRadius * surface.voxel), values_.data());
  });
}

Shapes Shapes::select(const std::vector<int>& indices) const {
  Shapes chosen(int(indices.size()));
  for (int i = 0; i < chosen.size_; ++i) {
    for (int b = 0; b < kDescriptorSize; ++b)
      chosen.values_[offset(i, b)] = values_[offset(indices[i], b)];
  }
  return chosen;
}

std::vector<int> Shapes::salient(int count) const {
  using Block = Eigen::Map<const Eigen::Matrix<float, kBlock, kDescriptorSize>>;
  Eigen::Matrix<float, kDescriptorSize, 1> sum = Eigen::Matrix<float, kDescriptorSize, 1>::Zero();
  for (int i = 0; i + kBlock <= size_; i += kBlock)
    sum += Block(values_.data() + offset(i, 0)).colwise().sum();
  // Lone points are unlike the average too, but they have empty rings.
  Eigen::VectorXf plainness(kernels::padded(size_));
  for (int i = 0; i < size_; i += kBlock) {
    const Block block(values_.data() + offset(i, 0));
    plainness.segment<kBlock>(i) = block.lazyProduct(sum.normalized()).array() +
                                   4 * (1 - block.rowwise().squaredNorm().array());
  }
  std::vector<int> indices(size_);
  std::iota(indices.begin(), indices.end(), 0);
  if (count >= size_) return indices;
  std::nth_element(indices.begin(), indices.begin() + count, indices.end(),
                   [&](int a, int b) { return plainness[a] < plainness[b]; });
  indices.resize(count);
  std::sort(indices.begin(), indices.end());
  return indices;
}

std::vector<Shapes::Shortlist> Shapes::find_in(const Shapes& others, Job& job) const {
  std::vector<Shortlist> lists(size_);
  job.parallel_for(kernels::padded(size_) / kBlock, 8.0 * others.size_, [&](std::ptrdiff_t block) {
    int indices[kBlock][kBlock];
    float products[kBlock][kBlock];
    const int first = int(block) * kBlock;
    kernels::clouds().most_alike(values_.data() + offset(first, 0), others.values_.data(),
                                 others.size_, indices[0], products[0]);
    for (int i = 0; i < std::min(kBlock, size_ - first); ++i) {
      Shortlist& list = lists[first + i];
      for (int k = 0; k < kBlock; ++k) list[k] = {indices[i][k], products[i][k]};
      std::sort(list.begin(), list.end(), [](Alike a, Alike b) { return a.product > b.product; });
    }
  });
  return lists;
}

Candidates match_shapes(const Surface& from, const Surface& to, int keys, int each, Job& job) {
  constexpr double kApart = 3.0;  // In voxels.
  const Shapes shapes(from, job);
  const std::vector<int> chosen = shapes.salient(keys);
  const std::vector<Shapes::Shortlist> lists = shapes.select(chosen).find_in(Shapes(to, job), job);

  struct Match {
    int from, to;
    float rank;
  };
  std::vector<Match> matches;
  for (std::size_t key = 0; key < chosen.size(); ++key) {
    const auto first = std::ptrdiff_t(matches.size());
    for (const auto& [index, product] : lists[key]) {
      const auto taken = std::ptrdiff_t(matches.size()) - first;
      if (index < 0 || taken == each) break;
      const auto is_close = [&, place = to.points()[index]](const Match& other) {
        return (to.points()[other.to] - place).norm() < kApart * to.voxel;
      };
      if (std::none_of(matches.begin() + first, matches.end(), is_close))
        matches.push_back({chosen[key], index, float(taken) - product});
    }
  }
  std::stable_sort(matches.begin(), matches.end(),
                   [](Match a, Match b) { return a.rank < b.rank; });
  std::vector<int> sources, targets;
  for (const Match& match : matches) sources.push_back(match.from), targets.push_back(match.to);
  return {from.points().select(sources), to.points().select(targets), from.normals.select(sources),
          to.normals.select(targets)};
}

}  // namespace congeal::points
