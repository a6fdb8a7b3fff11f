// Decides whether two sets are scans or landmarks, and searches accordingly.
#include "congeal/register.hpp"

#include <map>

#include "cloud/closest.hpp"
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

/// Two sets, taken as scans.
class Scans {
 public:
  Scans(const PointsView& source, const PointsView& target, const RegisterOptions& options,
        Job& job, const Deadline& deadline)
      : source_(source, "source"),
        target_(target, "target"),
        surveys_{Survey(source, source_.middle, job), Survey(target, target_.middle, job)},
        options_(options),
        job_(job),
        deadline_(deadline),
        scale_(scales()[0]),
        clouds_(thinned(scale_)) {
    if (options.method == Method::automatic && options.model == Model::similarity)
      options_.method = Method::ransac;
  }

  Pairing pair() const { return {clouds_.first, clouds_.second, options_.model}; }
  /// Whether they are more likely scans than landmarks, such as a chain of atoms.
  bool likely() const {
    constexpr double kPlainlySmooth = 0.1, kFew = 500;
    const Pairing both = pair();
    return both.roughness() < kPlainlySmooth ||
           (both.are_surfaces() && both.size(0) > kFew && options_.tolerance == 0);
  }
  bool merged() const { return clouds_.first.merged; }

  Registration best() {
    Registration result;
    double score = -INFINITY;
    for (const double scale : scales()) {
      use(scale);
      // The search takes its keys from the source, and its time grows with the source's size.
      const Pairing forward = pair();
      const bool swap = forward.source(0).size() > 1.5 * forward.target(0).size();
      std::optional<Hypothesis> found =
          search_scans(swap ? forward.reversed() : forward, options_, job_, deadline_);
      if (found && found->evidence.score() > score) {
        if (swap) found->pose = found->pose.inverse().eval();
        score = found->evidence.score(), result = polished(*found);
      }
      if (result.status == Status::ok || deadline_.passed()) break;
    }
    if (deadline_.passed()) result.status = Status::time_limit;
    return result;
  }

  std::vector<Registration> instances(int count) {
    std::multimap<double, Registration, std::greater<>> ranked;
    Registration cut_short;
    for (const double scale : scales()) {
      if (int(ranked.size()) >= count || deadline_.passed()) break;
      use(scale);
      const auto earlier = ranked;  // A copy may be found at several guesses of the scale.
      for (const Hypothesis& found : search_instances(pair(), count, options_, job_, deadline_)) {
        const Pivot place = pair().pivot(found.pose);
        const auto is_there = [&](const auto& other) {
          const Matrix pose = pair().to_working(to_matrix(*other.second.transform));
          return (pair().pivot(pose).centre - place.centre).norm() < place.radius / 2;
        };
        if (std::any_of(earlier.begin(), earlier.end(), is_there)) continue;
        Registration result = polished(found);
        if (deadline_.passed()) {  // Then the pose may be only half refined.
          cut_short = std::move(result);
          break;
        }
        if (result.status == Status::ok) ranked.emplace(found.evidence.score(), std::move(result));
      }
    }
    std::vector<Registration> results;
    for (auto& [score, result] : ranked) results.push_back(std::move(result));
    const bool late = deadline_.passed();
    if (late) results.push_back(std::move(cut_short));
    results.resize(std::min<std::size_t>(results.size(), count));
    if (late) results.back().status = Status::time_limit;
    return results;
  }

 private:
  /// Guesses at how much larger the target is. Descriptors bear a mismatch of about a fifth.
  std::vector<double> scales() const {
    if (options_.model != Model::similarity) return {1};
    const double areas = surveys_[1].voxel_for(1) / surveys_[0].voxel_for(1);
    return {areas, areas / 1.4, areas * 1.4, areas / 2, areas * 2, 1};
  }

  std::pair<Cloud, Cloud> thinned(double scale) const {
    const Survey source = surveys_[0].scaled(scale);
    Thinning thinning = thinning_for(source, surveys_[1], source_.view.dims);
    // The rows that stand for two voxels must be able to come within the tolerance.
    if (options_.tolerance > 0)
      thinning.voxel = std::max({std::min(thinning.voxel, options_.tolerance / 2), source.spacing(),
                                 surveys_[1].spacing()});
    if (options_.voxel_size > 0) thinning = {options_.voxel_size, true};
    return Cloud::pair(source_, {thinning.voxel / scale, thinning.merge}, target_, thinning, job_);
  }

  void use(double scale) {
    if (scale != scale_) clouds_ = thinned(scale_ = scale);
  }

  Registration polished(const Hypothesis& found) const {
    const Pairing both = pair();
    IcpOptions close;
    close.max_distance = 2 * both.unit(),
    close.max_iterations = found.evidence.score() > kBelieved - 1 ? 30 : 2;
    const Fit fit = descend(both, found.pose, 0, 0, close, job_, deadline_);
    Registration result = both.report(fit.pose, fit.curvature, options_.tolerance, job_);
    result.status = judge(both, fit.pose, kBelieved, job_).status;
    if (result.status == Status::ok && found.rivalled) result.status = Status::underconstrained;
    result.method = options_.method == Method::automatic ? Method::clique : options_.method;
    return result;
  }

  Scan source_, target_;
  Survey surveys_[2];
  RegisterOptions options_;
  Job& job_;
  const Deadline& deadline_;
  double scale_;
  std::pair<Cloud, Cloud> clouds_;
};

bool is_final(const Registration& result) {
  return result.status == Status::ok || result.status == Status::time_limit;
}

Registration search(const PointsView& source, const PointsView& target,
                    const RegisterOptions& options, Job& job, const Deadline& deadline) {
  const auto as_landmarks = [&] {
    return register_landmarks(source, target, options, job, deadline);
  };
  if (!may_be_scans(source, target, options)) return as_landmarks();
  Scans scans(source, target, options, job, deadline);
  if (options.voxel_size > 0) return scans.best();
  if (!scans.pair().are_surfaces()) return as_landmarks();

  // A small set on a surface may be either. As landmarks, it must be more than two samples of that
  // surface, whose points also lie closer together than chance in the open would have them.
  constexpr double kSmallGraph = 2e4;
  const bool may_be_landmarks =
      !scans.merged() &&
      (options.method != Method::clique || double(source.count) * target.count < kSmallGraph);
  const auto as_same_points = [&] {
    Registration result = as_landmarks();
    if (result.status == Status::ok &&
        !points_recur(scans.pair(), scans.pair().to_working(to_matrix(*result.transform)), job))
      result.status = Status::no_match;
    return result;
  };
  if (!may_be_landmarks) return scans.best();
  const bool scans_first = scans.likely();
  const Registration first = scans_first ? scans.best() : as_same_points();
  if (is_final(first)) return first;
  const Registration second = scans_first ? as_same_points() : scans.best();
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
