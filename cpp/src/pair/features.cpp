#include "pair/features.hpp"

#include <algorithm>
#include <cmath>

#include "pair/keypoint_fit.hpp"

namespace congeal {
namespace {

// Most pairs need few keypoints. A strong zoom or a small overlap needs more, and finer ones.
constexpr KeypointOptions kOptions[KeypointAligner::kSearches] = {{1000, 1 << 18}, {3000, 1 << 21}};
// The overlap is found on a grid of so many steps along each axis.
constexpr int kSteps = 32;
// A refinement holds up if it keeps this share of the inliers.
constexpr double kLeastKept = 0.7;
// Keypoints stand without one if there are so many inliers, and they are this share of the matches.
constexpr std::size_t kManyInliers = 40;
constexpr double kLeastShare = 0.6;
// Inliers must spread over this share of the overlap, or else the score must show that there is no
// other detail. A logo on two unrelated photographs does neither.
constexpr double kLeastSpread = 0.25, kCleanScore = 0.95;

// The box around the inliers' `places` and the part of an image that lands on another.
Box overlap(const Shape& shape, const Matrix& other_from_own, const Shape& other,
            const std::vector<Point>& places) {
  const Point last = to_point(shape) - Point::Ones(), step = last / kSteps;
  // A homography may have either sign. What is behind the camera has the other one.
  const Matrix map = other_from_own / other_from_own.row(3).dot(places[0].homogeneous());
  Eigen::AlignedBox3d box;
  for (const Point& place : places) box.extend(place);
  for (int i = 0; i < (kSteps + 1) * (kSteps + 1); ++i) {
    const Point place(0, i / (kSteps + 1) * step[1], i % (kSteps + 1) * step[2]);
    const Eigen::Array4d moved = (map * place.homogeneous()).eval();
    if ((moved >= 0).all() && (moved.head<3>() <= moved[3] * to_point(other).array()).all())
      box.extend(place);
  }
  Box around;
  for (int a = 0; a < 3; ++a) {
    around.corner[a] = int(std::max(box.min()[a] - step[a], 0.0));
    around.shape[a] = int(std::min(box.max()[a] + step[a], last[a])) + 1 - around.corner[a];
  }
  return around;
}

// The area of a rectangle whose points would spread as these do. With a 1 in place of the plane,
// their moments have the determinant of their covariance.
double spread(const std::vector<Point>& places) {
  Eigen::Matrix3d moments = Eigen::Matrix3d::Zero();
  for (const Point& place : places) {
    const Point lifted = place + Point::UnitX();
    moments.noalias() += lifted * lifted.transpose() / double(places.size());
  }
  return 12 * std::sqrt(std::max(moments.determinant(), 0.0));
}

Keypoints find(const MaskedImage& input, int search) {
  Job job(kOneThread);
  return find_keypoints(input.image, input.mask, kOptions[search], job);
}

Transform unit_transform(const Matrix& map) { return to_transform(map / std::abs(map(3, 3)), 2); }

// Fits the keypoints, and refines that fit on the pixels.
AlignResult align_by(const MaskedImage& source, const Keypoints& ours, const DirectAligner& direct,
                     const Keypoints& theirs) {
  if (ours.points.empty() || theirs.points.empty())
    return {Status::underconstrained, {}, 0, Method::features};
  Job job(direct.execution);
  const std::vector<KeypointMatch> matches = match_keypoints(ours, theirs, job);
  const KeypointFit fit = fit_keypoints(ours, theirs, matches, direct.model);
  if (fit.status != Status::ok) return {fit.status, {}, 0, Method::features};
  std::vector<Point> from, to;
  for (const KeypointMatch& match : fit.inliers) {
    from.push_back(ours.points[match.source].place());
    to.push_back(theirs.points[match.target].place());
  }

  // Cut to the overlap, which may be too small to show on the coarse levels of the whole.
  const Matrix& map = fit.target_from_source;
  const Shape &own = source.image.grid.shape, &other = direct.target.image.grid.shape;
  const Box here = overlap(own, map, other, from), there = overlap(other, map.inverse(), own, to);
  const Matrix into_cut = translation(-to_point(here.corner));
  const Matrix out_of_cut = translation(to_point(there.corner));
  const Transform start = to_transform(out_of_cut.inverse() * map * into_cut.inverse(), 2);
  const AlignResult fine =
      DirectAligner(crop(direct.target, there), direct.model, direct.network, direct.execution)
          .align(crop(source, here), &start, Method::features);

  const Matrix refined = out_of_cut * to_matrix(fine.transform.value_or(start)) * into_cut;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < from.size(); ++i)
    kept += (map_point(refined, from[i]) - to[i]).norm() < KeypointFit::kReach * theirs.pixel;
  const bool holds = fine.status == Status::ok && kept >= kLeastKept * from.size();
  const bool stands = from.size() >= kManyInliers && from.size() >= kLeastShare * matches.size();
  const bool whole = spread(from) >= kLeastSpread * volume(here.shape) || fine.score > kCleanScore;
  const Status status = fine.status == Status::underconstrained ? fine.status
                        : (holds || stands) && whole            ? Status::ok
                                                                : Status::no_match;
  return {status, unit_transform(holds ? refined : map), fine.score, Method::features};
}

}  // namespace

const Keypoints& KeypointAligner::target_keypoints(int search) const {
  std::call_once(once_[search], [&] { keypoints_[search] = find(direct_.target, search); });
  return keypoints_[search];
}

bool KeypointAligner::Attempt::reach(int searches) {
  for (; done_ < searches && result.status != Status::ok; ++done_) {
    const Recycler recycler;
    Keypoints ours;
    Job(aligner_.direct_.execution)
        .both(
            10.0 * source_.image.grid.size(), [&] { ours = find(source_, done_); },
            [&] { aligner_.target_keypoints(done_); });
    const Keypoints& theirs = aligner_.target_keypoints(done_);
    const AlignResult found = align_by(source_, ours, aligner_.direct_, theirs);
    if (found.transform || !result.transform) result = found;
    // If this search left nothing out, the next would be the same.
    const auto is_all = [&](const Keypoints& keypoints) {
      return keypoints.pixel < 1.5 && int(keypoints.points.size()) < kOptions[done_].most;
    };
    if (is_all(ours) && is_all(theirs)) done_ = kSearches;
  }
  return result.status == Status::ok;
}

}  // namespace congeal
