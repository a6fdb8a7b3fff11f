#include "congeal/icp.hpp"

#include "cloud/closest.hpp"
#include "cloud/hypotheses.hpp"
#include "geometry/fit.hpp"
#include "landmarks/landmarks.hpp"

namespace congeal::points {
namespace {

void check_voxel(const std::optional<double>& voxel_size) {
  require(!voxel_size || (*voxel_size >= 0 && std::isfinite(*voxel_size)),
          "voxel_size must be 0 or a positive length");
}

void check_options(const IcpOptions& options, int dims) {
  check_model(options.model), check_voxel(options.voxel_size);
  require(options.max_distance >= 0, "max_distance must be a positive length");
  require(options.trim >= 0 && options.trim < 1, "trim must be a share in [0, 1), not ",
          options.trim);
  require(options.samples > 0 && options.max_iterations > 0,
          "samples and max_iterations must be at least 1");
  require(!free_parameters(options.model, dims, options.lock).empty(),
          "lock leaves nothing free to change");
}

Matrix checked_start(const std::optional<Transform>& init, const IcpOptions& options, int dims) {
  if (!init) return Matrix::Identity();
  require(init->dims() == dims, "init is ", init->dims(), "-D but the points are ", dims, "-D");
  const Matrix given = to_matrix(*init);
  checked_inverse(given, "init");
  // A pose that was printed to a few digits is not quite a rotation: take the nearest that is.
  constexpr double kPrinted = 0.02;
  const Eigen::Matrix3d linear = given.topLeftCorner<3, 3>();
  PairSums axes;
  for (int a = 3 - dims; a < 3; ++a)
    axes.add(Point::Unit(a), linear.col(a)), axes.add(-Point::Unit(a), -linear.col(a));
  Matrix start =
      axes.fit(options.model == Model::similarity ? Model::similarity : Model::rigid, dims);
  require((start.topLeftCorner<3, 3>() - linear).norm() < kPrinted * scale_of(start) &&
              given.row(3) == start.row(3),
          "init must be a rotation and a shift, with no mirror or shear, and with a scale only if "
          "the model is \"similarity\"");
  start.col(3) = given.col(3);
  require(options.model != Model::rotation || start.topRightCorner<3, 1>().isZero(0),
          "init must not shift if the model is \"rotation\"");
  return start;
}

Status judge_either(const Cloud& source, const Cloud& target, const Pairing& pair,
                    const Matrix& pose, Job& job, const Deadline& deadline) {
  // Less is asked than of a search, which picks a pose from many for its score. But between rooms,
  // a pose that has only slid along a wall can score more, so there it must have no better rival.
  constexpr double kLeeway = 0.6, kBeyondDoubt = 0.2;
  if (pair.are_surfaces()) {
    const Verdict verdict = judge(pair, pose, believed_score(pair) - kLeeway, job);
    if (verdict.status == Status::ok && verdict.evidence.score() < kBeyondDoubt &&
        is_beaten(pair, {pose, verdict.evidence}, job, deadline))
      return Status::no_match;
    if (verdict.status != Status::no_match || source.merged || !points_recur(pair, pose, job))
      return verdict.status;
  }
  return judge_landmarks(view_of(source.samples, pair.dims()), view_of(target.samples, pair.dims()),
                         pose, pair.model);
}

Registration refine(const Cloud& source, const Cloud& target, int skip, const Matrix& init,
                    const IcpOptions& options, Job& job, const Deadline& deadline) {
  const Pairing pair(source, target, options.model, options.lock, skip);
  const auto status_of = [&](const Fit& fit) {
    if (deadline.passed() && !fit.settled) return Status::time_limit;
    const Status status = judge_either(source, target, pair, fit.pose, job, deadline);
    return status == Status::ok && !fit.settled ? Status::not_converged : status;
  };
  const Matrix start = pair.to_working(init);
  const bool coarse = options.coarse_to_fine && pair.are_surfaces();
  Fit fit = descend(pair, start, coarse ? pair.level_with(80, 500) : 0, 0, options, job, deadline);
  Status status = status_of(fit);

  // Far pairs draw in a poor start, but drag a good one off if the overlap is partial. So they come
  // second.
  if (status != Status::ok && status != Status::time_limit && options.max_distance == 0) {
    const int coarsest = options.coarse_to_fine ? pair.levels() - 1 : 0;
    const Matrix drawn =
        iterate(pair, start, {coarsest, INFINITY, 0.01}, options, job, deadline).pose;
    const Fit second = descend(pair, drawn, coarsest, 0, options, job, deadline);
    const Status outcome = status_of(second);
    if (outcome == Status::ok) fit = second;
    if (outcome == Status::ok || outcome == Status::time_limit) status = outcome;
  }

  if (status == Status::no_match && (is_line(view_of(source.samples, pair.dims())) ||
                                     is_line(view_of(target.samples, pair.dims()))))
    status = Status::underconstrained;

  Registration result = pair.report(fit.pose, fit.curvature, options.max_distance, job);
  result.status = status, result.method = Method::icp;
  job.reach(1);
  return result;
}

}  // namespace

Target::Target(const PointsView& points, std::optional<double> voxel_size,
               const Execution& execution)
    : chosen_(!voxel_size) {
  check_view(points, "target"), check_voxel(voxel_size);
  Job job(execution);
  const Scan scan(points, "target");
  Thinning thinning{voxel_size.value_or(0), true};
  if (thinning.voxel == 0) {
    // It may be a large map, of which each source sees little.
    constexpr double kMostVoxels = 2e6;
    const Survey survey(points, scan.middle, job);
    thinning = {std::max(survey.spacing(), voxel_size ? 0 : survey.voxel_for(kMostVoxels)),
                !voxel_size && thinning_for(survey, points.dims).merge};
  }
  cloud_ = std::make_shared<Cloud>(scan, thinning, job);
}

int Target::dims() const { return cloud_->dims; }
double Target::voxel_size() const { return cloud_->merged ? cloud_->placement.unit : 0; }

Registration icp(const PointsView& source, const PointsView& target,
                 const std::optional<Transform>& init, const IcpOptions& options) {
  check_views(source, target), check_options(options, source.dims);
  const Deadline deadline(options.time_limit);
  Job job(options.execution);
  const Matrix start = checked_start(init, options, source.dims);
  const double scale = options.model == Model::similarity ? scale_of(start) : 1;
  const Scan moving(source, "source"), fixed(target, "target");
  Thinning thinning{options.voxel_size.value_or(0), true};
  if (thinning.voxel == 0) {
    const Survey a = Survey(source, moving.middle, job).scaled(scale), b(target, fixed.middle, job);
    thinning = options.voxel_size ? Thinning{std::max(a.spacing(), b.spacing()), false}
                                  : thinning_for(a, b, source.dims);
  }
  const auto prepare = [&](bool merge) {
    return Cloud::pair(moving, {thinning.voxel / scale, merge}, fixed, {thinning.voxel, merge},
                       job);
  };
  auto clouds = prepare(thinning.merge);
  // Scattered points are landmarks, which merging would spoil.
  if (thinning.merge && !options.voxel_size &&
      !Pairing(clouds.first, clouds.second, options.model).are_surfaces())
    clouds = prepare(false);
  return refine(clouds.first, clouds.second, 0, start, options, job, deadline);
}

Registration icp(const PointsView& source, const Target& target,
                 const std::optional<Transform>& init, const IcpOptions& options) {
  check_view(source, "source"), check_options(options, source.dims);
  require(source.dims == target.dims(), "source is ", source.dims, "-D but target is ",
          target.dims(), "-D");
  require(!options.voxel_size, "give voxel_size when preparing the target, not with each source");
  const Deadline deadline(options.time_limit);
  Job job(options.execution);
  const Matrix start = checked_start(init, options, source.dims);
  const double scale = options.model == Model::similarity ? scale_of(start) : 1;
  const Scan moving(source, "source");
  const Cloud& to = *target.cloud_;
  int skip = 0;
  if (target.chosen_ && to.merged) {  // Start on the level nearest to what this source needs.
    const double needed =
        thinning_for(Survey(source, moving.middle, job).scaled(scale), source.dims).voxel;
    skip = std::clamp(int(std::lround(std::log2(needed / to.placement.unit))), 0,
                      int(to.levels.size()) - 1);
  }
  const double side = to.levels[skip].voxel;
  const Cloud from(moving, {to.placement.unit * side / scale, to.merged, side}, job);
  return refine(from, to, skip, start, options, job, deadline);
}

}  // namespace congeal::points
