#include "pair/keypoint_fit.hpp"

#include <algorithm>
#include <cmath>

#include "match/consensus.hpp"
#include "match/consensus/matches.hpp"

namespace congeal {
namespace {

// The clearest matches are drawn most often, so more samples seldom find more.
constexpr std::int64_t kMostSamples = 20'000;
// Descriptors do not outlast more foreshortening than this.
constexpr double kMostTilt = 8;
// A true match's size and direction follow the transform, to within this factor and this cosine.
constexpr double kSizeSlack = 1.7, kLeastCosine = 0.85;
// So many inliers must follow it, beyond those that any transform of the model can be fitted to.
constexpr int kLeastSpare = 3;

// Whether the transform, near a keypoint, takes its size and direction to its partner's.
// It is between square pixels, and `place` is the keypoint's among those.
bool follows(const Matrix& map, const Point& place, const Keypoint& from, const Keypoint& to) {
  const Eigen::Vector4d moved = map * place.homogeneous();
  const Eigen::Matrix2d local =
      (map.block<2, 2>(1, 1) - moved.segment<2>(1) / moved[3] * map.block<1, 2>(3, 1)) / moved[3];
  const double area = local.determinant();
  if (!(local.squaredNorm() < (kMostTilt + 1 / kMostTilt) * area)) return false;
  const double size = std::sqrt(area) * from.scale / to.scale;
  // A direction is that of a gradient, which the transpose takes back.
  const auto unit = [](double angle) { return Eigen::Vector2d(std::sin(angle), std::cos(angle)); };
  const Eigen::Vector2d back = local.transpose() * unit(to.angle);
  return std::max(size, 1 / size) < kSizeSlack &&
         back.dot(unit(from.angle)) > kLeastCosine * back.norm();
}

}  // namespace

KeypointFit fit_keypoints(const Keypoints& source, const Keypoints& target,
                          const std::vector<KeypointMatch>& matches, Model model) {
  constexpr points::Model kModels[] = {points::Model::translation, points::Model::rigid,
                                       points::Model::similarity, points::Model::affine,
                                       points::Model::homography};
  std::vector<Point> from, to;
  for (const KeypointMatch& match : matches) {
    from.push_back(map_point(source.world_from_index, source.points[match.source].place()));
    to.push_back(map_point(target.world_from_index, target.points[match.target].place()));
  }
  const double pixel =
      target.pixel * std::sqrt(std::abs(target.world_from_index.block<2, 2>(1, 1).determinant()));
  Job job(kOneThread);
  const points::Consensus found = points::find_consensus(
      from, to, {kModels[int(model)], 2, KeypointFit::kReach * pixel, true, {kMostSamples}}, job,
      Deadline(0));

  KeypointFit fit;
  if (found.inliers.empty()) return fit;
  fit.target_from_source = target.world_from_index.inverse() * found.pose * source.world_from_index;
  const Point sides = pixel_shape(source.world_from_index);
  const Matrix square = scaling(pixel_shape(target.world_from_index)) * fit.target_from_source *
                        scaling(sides.cwiseInverse());
  int following = 0;
  for (const int i : found.inliers) {
    const Keypoint& own = source.points[matches[i].source];
    following +=
        follows(square, own.place().cwiseProduct(sides), own, target.points[matches[i].target]);
    fit.inliers.push_back(matches[i]);
  }
  const int needed = std::max(points::minimal_matches(kModels[int(model)], 2) + kLeastSpare,
                              int(fit.inliers.size()) / 2);
  if (following >= needed) fit.status = found.status;
  return fit;
}

}  // namespace congeal
