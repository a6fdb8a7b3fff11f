// Decides whether two sets are scans or landmarks, and searches accordingly.
#include "congeal/register.hpp"

#include "cloud/scans.hpp"
#include "landmarks/landmarks.hpp"

namespace congeal::points {
namespace {

void check(const PointsView& source, const PointsView& target, const RegisterOptions& options) {
  check_views(source, target), check_model(options.model);
  require(options.method != Method::icp, "icp needs a start, and is a function of its own");
  require(options.tolerance >= 0 && options.voxel_size >= 0 &&
              std::isfinite(options.tolerance + options.voxel_size),
          "tolerance and voxel_size must be positive lengths");
  require(options.size == 0 || options.method == Method::exhaustive,
          "size is for the method \"exhaustive\"");
  require(options.voxel_size == 0 || !(source.labels || options.method == Method::exhaustive),
          "voxel_size is for scans, which take neither labels nor the method \"exhaustive\"");
  require(options.model != Model::similarity ||
              (options.method != Method::clique && options.method != Method::hashing),
          "the methods \"clique\" and \"hashing\" compare distances, so they cannot find a "
          "similarity; use \"auto\", \"ransac\" or \"hough\"");
}

bool may_be_scans(const PointsView& source, const PointsView& target,
                  const RegisterOptions& options) {
  const std::ptrdiff_t fewest = source.dims == 2 ? 50 : 100;
  return options.voxel_size > 0 || (!source.labels && options.method != Method::exhaustive &&
                                    std::min(source.count, target.count) >= fewest);
}

bool is_final(const Registration& result) {
  return result.status == Status::ok || result.status == Status::time_limit;
}

Registration search(const PointsView& source, const PointsView& target,
                    const RegisterOptions& options, Job& job, const Deadline& deadline) {
  const auto as_landmarks = [&](double effort) {
    return register_landmarks(source, target, options, effort, job, deadline);
  };
  if (!may_be_scans(source, target, options)) return as_landmarks(1);
  Scans scans(source, target, options, job, deadline);
  if (options.voxel_size > 0) return scans.best();
  if (!scans.pair().are_surfaces()) return as_landmarks(1);

  // A small set on a surface may be either. As landmarks, it must be more than two samples of that
  // surface, whose points also lie closer together than chance in the open would have them.
  constexpr double kSmallGraph = 2e4;
  const bool may_be_landmarks =
      !scans.merged() &&
      (options.method != Method::clique || double(source.count) * target.count < kSmallGraph);
  const auto as_same_points = [&](double effort) {
    Registration result = as_landmarks(effort);
    if (result.status == Status::ok &&
        !points_recur(scans.pair(), scans.pair().to_working(to_matrix(*result.transform)), job))
      result.status = Status::no_match;
    return result;
  };
  if (!may_be_landmarks) return scans.best();
  const bool scans_first = scans.likely();
  const Registration first = scans_first ? scans.best() : as_same_points(1);
  if (is_final(first)) return first;
  // Had most points recurred, the surfaces would most likely have fitted, if only loosely.
  constexpr double kGlance = 0.1;
  const double effort = first.status == Status::no_match ? kGlance : 1;
  const Registration second = scans_first ? as_same_points(effort) : scans.best();
  return is_final(second) || !first.transform ? second : first;
}

std::vector<Registration> search_all(const PointsView& source, const PointsView& target, int count,
                                     const RegisterOptions& options, Job& job,
                                     const Deadline& deadline) {
  if (may_be_scans(source, target, options)) {
    Scans scans(source, target, options, job, deadline);
    if (options.voxel_size > 0 || scans.likely()) return scans.instances(count);
  }
  return find_landmark_instances(source, target, count, options, job, deadline);
}

}  // namespace

Registration register_points(const PointsView& source, const PointsView& target,
                             const RegisterOptions& options) {
  check(source, target, options);
  Job job(options.execution);
  Registration result = search(source, target, options, job, Deadline(options.time_limit));
  if (result.status == Status::no_match && (is_line(source) || is_line(target)))
    result.status = Status::underconstrained;
  job.reach(1);
  return result;
}

std::vector<Registration> find_instances(const PointsView& source, const PointsView& target,
                                         int count, const RegisterOptions& given) {
  require(count > 0, "count must be at least 1");
  RegisterOptions options = given;
  options.method = Method::hough;
  check(source, target, options);
  Job job(options.execution);
  const Deadline deadline(options.time_limit);
  const std::vector<Registration> results =
      search_all(source, target, count, options, job, deadline);
  job.reach(1);
  return results;
}

}  // namespace congeal::points
