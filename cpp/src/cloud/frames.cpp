#include "cloud/frames.hpp"

#include "cloud/sampling.hpp"
#include "match/hashing.hpp"

namespace congeal::points {
namespace {

constexpr int kTurns = 32;  // Bins for the turn about the normal.
constexpr double kTurn = 2 * EIGEN_PI / kTurns;

/// Frame 2 i is point i with its normal as the last axis, and frame 2 i + 1 has the normal
/// reversed.
Eigen::Matrix3f axes_of(const Surface& surface, int frame) {
  const Vector normal = surface.normals[frame / 2] * (frame % 2 ? -1.0f : 1.0f);
  // In 2-D the first axis is thus always the one out of the plane.
  const Vector across =
      normal.cross(std::abs(normal[0]) < 0.7f ? Vector::UnitX() : Vector::UnitY()).normalized();
  return (Eigen::Matrix3f() << across.cross(normal), across, normal).finished();
}

Matrix placed(const Surface& surface, int frame) {
  return translation(surface.points().point(frame / 2)) *
         linear_map(axes_of(surface, frame).cast<double>());
}

Matrix middle_frame(const Surface& surface) {
  int point;
  float square;
  surface.tree.nearest(Vector::Zero(), 1, &point, &square);
  return placed(surface, 2 * point);
}

/// A neighbour as a frame sees it.
struct Sighting {
  int frame;
  float distance;  ///< In voxels.
  std::int8_t height, slope, tilt, turn;

  FrameTable::Key key() const { return {{height, slope, tilt}, {distance, 0, 0}}; }
  Sighting reversed() const {
    return {frame + 1, distance, std::int8_t(-height),
            slope,     tilt,     std::int8_t((kTurns - turn) % kTurns)};
  }
};

/// Every `step`-th neighbour of a point, but for those in its own plane, which any plane has.
std::vector<Sighting> look_around(const Surface& surface, int point, int step) {
  constexpr double kReach = 8;  // In voxels.
  constexpr float kFine = 9,
                  kCoarse = 6;  // Bins for a sine, without and with the neighbour's normal.
  std::vector<int> neighbours;
  surface.tree.within(surface.points()[point], float(kReach * surface.voxel), neighbours);
  const Eigen::Matrix3f axes = axes_of(surface, 2 * point);
  std::vector<Sighting> seen;
  for (std::size_t k = 0; k < neighbours.size(); k += step) {
    const Vector offset = surface.points()[neighbours[k]] - surface.points()[point],
                 normal = surface.normals[neighbours[k]];
    const float distance = offset.norm();
    if (distance < kLeastReach * surface.voxel) continue;
    const Vector local = axes.transpose() * offset / distance;
    const auto bin = [](float value) { return std::int8_t(value + std::copysign(0.5f, value)); };
    const Sighting sighting{
        2 * point,
        float(distance / surface.voxel),
        bin(kFine * local[2]),
        bin(kCoarse * std::abs(normal.dot(offset)) / distance),
        bin(kCoarse * normal.cross(axes.col(2)).norm()),
        std::int8_t(int(kTurns + 0.5 + std::atan2(local[1], local[0]) / kTurn) % kTurns)};
    if (sighting.height != 0 || sighting.tilt != 0) seen.push_back(sighting);
  }
  return seen;
}

}  // namespace

std::vector<Matrix> hash_frames(const Surface& source, const Surface& target, int dims, int most,
                                std::uint64_t seed, Job& job, const Deadline& deadline) {
  constexpr int kQueries = 100;
  constexpr double kBin = 1.5;           // In voxels.
  const int stride = dims == 3 ? 4 : 1;  // A surface has more neighbours than are needed.
  constexpr int kMostFrames = 200'000;
  require(target.size() <= kMostFrames, "the method \"hashing\" would index ", target.size(),
          " points of the target, and the limit is ", kMostFrames,
          "; use \"auto\", or a larger voxel_size");
  std::vector<Sighting> filed;
  for (int point = 0; point < target.size(); ++point) {
    for (const Sighting& seen : look_around(target, point, stride))
      filed.push_back(seen), filed.push_back(seen.reversed());
    job.reach(0);
  }
  const FrameTable table(std::uint32_t(filed.size()), kBin,
                         [&](std::uint32_t entry) { return filed[entry].key(); });

  // Each of some frames of the source votes for a frame of the target, and a turn about its normal.
  const std::vector<int> queries = sample(source, Sampling::normals, kQueries, seed);
  std::vector<std::pair<double, Matrix>> found(queries.size());
  job.parallel_for(std::ptrdiff_t(queries.size()), double(filed.size()), [&](std::ptrdiff_t q) {
    if (deadline.passed()) return;
    std::vector<std::uint16_t> votes(2 * std::size_t(target.size()) * kTurns);
    const std::vector<Sighting> around = look_around(source, queries[q], stride);
    for (const Sighting& seen : around) {
      table.look_up(seen.key(), 0, [&](std::uint32_t entry) {
        ++votes[filed[entry].frame * kTurns + (filed[entry].turn - seen.turn + kTurns) % kTurns];
      });
    }
    int best = 0, top = 0;
    for (int at = 0; at < int(votes.size()); at += dims == 3 ? 1 : kTurns) {
      if (votes[at] > top) best = at, top = votes[at];
    }
    const Matrix turn =
        linear_map(Eigen::AngleAxisd(best % kTurns * kTurn, Point::UnitZ()).toRotationMatrix());
    found[q] = {top / (around.size() + 20.0),
                placed(target, best / kTurns) * turn * placed(source, 2 * queries[q]).inverse()};
  });

  std::stable_sort(found.begin(), found.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  std::vector<Matrix> poses;
  for (const auto& [share, pose] : found) {
    if (share > 0 && int(poses.size()) < most) poses.push_back(pose);
  }
  // A plane gets no votes, but fits another anywhere.
  if (poses.empty()) poses.push_back(middle_frame(target) * middle_frame(source).inverse());
  return poses;
}

}  // namespace congeal::points
