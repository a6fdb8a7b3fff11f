#include "mosaic/verdict.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace congeal::mosaics {
namespace {

// An image is ok if it is held to this standard deviation, in pixels, along every direction.
constexpr double kFirm = 0.1;

class Partition {
 public:
  explicit Partition(int count) : parents_(count), sizes_(count, 1) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  int root(int i) const { return parents_[i] == i ? i : root(parents_[i]); }
  int size(int i) const { return sizes_[root(i)]; }
  void unite(int a, int b) {
    a = root(a), b = root(b);
    if (a == b) return;
    if (sizes_[a] < sizes_[b]) std::swap(a, b);
    parents_[b] = a, sizes_[a] += sizes_[b];
  }

 private:
  std::vector<int> parents_, sizes_;
};

// Sets of images that hold each other firmly. Several weak links may do what none does alone.
Partition firm_sets(int count, const Links& links) {
  Partition sets(count);
  for (bool grew = true; grew;) {
    std::map<std::pair<int, int>, Eigen::Matrix2d> between;
    for (const Link& link : links) {
      const int a = sets.root(link.source), b = sets.root(link.target);
      if (a == b) continue;
      between.try_emplace(std::minmax(a, b), Eigen::Matrix2d::Zero()).first->second +=
          link.information();
    }
    grew = false;
    for (const auto& [pair, information] : between) {
      if (uncertainty(information) < kFirm) sets.unite(pair.first, pair.second), grew = true;
    }
  }
  return sets;
}

}  // namespace

std::vector<int> number_groups(int count, const Links& links, std::optional<int> first) {
  Partition sets(count);
  for (const Link& link : links) sets.unite(link.source, link.target);
  const auto rank = [&](int i) {
    return first && sets.root(i) == sets.root(*first) ? count + 1 : sets.size(i);
  };
  std::vector<int> order(count), numbers(count, -1), groups(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return rank(a) > rank(b); });
  int next = first && sets.size(*first) == 1;
  for (const int i : order) {
    int& number = numbers[sets.root(i)];
    if (number < 0 && sets.size(i) > 1) number = next++;
    groups[i] = number;
  }
  return groups;
}

void judge(const Links& links, bool has_positions, MosaicLayout& layout) {
  const int count = int(layout.groups.size());
  const Partition firm = firm_sets(count, links);
  int core = -1;
  for (int i = 0; i < count; ++i) {
    if (layout.groups[i] == 0 && firm.size(i) > (core < 0 ? 1 : firm.size(core)))
      core = firm.root(i);
  }
  for (int i = 0; i < count; ++i) {
    layout.placed.push_back(has_positions || layout.groups[i] == 0);
    layout.status.push_back(firm.root(i) == core ? Status::ok
                            : layout.placed[i]   ? Status::underconstrained
                                                 : Status::no_match);
  }

  std::vector<int> degrees(count);
  layout.scores.assign(count, 0);
  for (const Link& link : links) {
    for (const int i : {link.source, link.target})
      layout.scores[i] += (link.score - layout.scores[i]) / ++degrees[i];
  }
}

}  // namespace congeal::mosaics
