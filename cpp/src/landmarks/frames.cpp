#include "landmarks/frames.hpp"

#include "core/median.hpp"

namespace congeal::points::landmarks {
namespace {

constexpr int kMostPoints = 1 << 28;  // Frames are numbered in 32 bits.
constexpr int kChunk = 256;
constexpr double kPixelsPerPoint = 250, kEntryWork = 12, kBinWork = 15;

FrameTable::Key key_of(const Set& set, const Triangle& corners, const Point& sides) {
  return {{set.label(corners[0]), set.label(corners[1]), set.label(corners[2])},
          {sides[0], sides[1], sides[2]}};
}

}  // namespace

Frames::Frames(const Set& set, double tolerance, Job& job) {
  require(set.size() <= kMostPoints, "a set to be hashed may have at most ", kMostPoints,
          " points");
  if (set.size() <= kNeighbours) return;
  neighbours_.resize(set.size());
  std::vector<double> reaches(set.size());
  job.parallel_for((set.size() + kChunk - 1) / kChunk, kChunk * kPixelsPerPoint, [&](auto chunk) {
    std::vector<int> nearest;
    for (int i = int(chunk) * kChunk; i < std::min(int(chunk + 1) * kChunk, set.size()); ++i) {
      set.nearest(i, kNeighbours + 1, nearest);
      std::copy_n(nearest.begin() + 1, kNeighbours, neighbours_[i].begin());
      reaches[i] = (set[nearest.back()] - set[i]).norm();
    }
  });
  reach_ = quantile(std::move(reaches), 0.9);
  table_ = FrameTable(std::uint32_t(set.size()) * kPerPoint, slacks(set, tolerance)[1],
                      [&](std::uint32_t entry) {
                        const Triangle corners = frame(entry);
                        return key_of(set, corners, sides_of(set, corners));
                      });
}

/// The anchor, its farther neighbour, then its nearer one.
Triangle Frames::frame(std::uint32_t entry) const {
  static constexpr int kFarther[kPerPoint] = {1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 5, 5};
  const int anchor = int(entry / kPerPoint), pair = int(entry % kPerPoint), far = kFarther[pair];
  return {anchor, neighbours_[anchor][far], neighbours_[anchor][pair - far * (far - 1) / 2]};
}

void Frames::look_up(const Problem& problem, const Base& base, Meter& meter,
                     const VisitTriangle& visit) const {
  const Set& set = problem.target;
  // Noise may have changed which of the two neighbours is the nearer.
  for (const bool swapped : {false, true}) {
    FrameTable::Key key = key_of(problem.source, base.corners, base.sides);
    if (swapped) {
      if (base.sides[0] - base.sides[1] > 2 * base.slack) return;
      std::swap(key.labels[1], key.labels[2]), std::swap(key.lengths[0], key.lengths[1]);
    }
    const int bins = table_.look_up(key, base.slack, [&](std::uint32_t entry) {
      if (!meter.spend(kEntryWork)) return;
      Triangle corners = frame(entry);
      if (swapped) std::swap(corners[1], corners[2]);
      if ((sides_of(set, corners) - base.sides).cwiseAbs().maxCoeff() > base.slack) return;
      for (int k = 0; k < 3; ++k) {
        if (set.label(corners[k]) != problem.source.label(base.corners[k])) return;
      }
      visit(corners);
    });
    meter.spend(kBinWork * bins);
  }
}

}  // namespace congeal::points::landmarks
