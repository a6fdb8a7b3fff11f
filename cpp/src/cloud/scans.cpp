#include "cloud/scans.hpp"

#include <map>

#include "cloud/closest.hpp"

namespace congeal::points {

Scans::Scans(const PointsView& source, const PointsView& target, const RegisterOptions& options,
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

bool Scans::likely() const {
  constexpr double kPlainlySmooth = 0.1, kFew = 500;
  const Pairing both = pair();
  return both.roughness() < kPlainlySmooth ||
         (both.are_surfaces() && both.size(0) > kFew && options_.tolerance == 0);
}

Registration Scans::best() {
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

std::vector<Registration> Scans::instances(int count) {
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

/// Guesses at how much larger the target is. Descriptors bear a mismatch of about a fifth.
std::vector<double> Scans::scales() const {
  if (options_.model != Model::similarity) return {1};
  const double areas = surveys_[1].voxel_for(1) / surveys_[0].voxel_for(1);
  return {areas, areas / 1.4, areas * 1.4, areas / 2, areas * 2, 1};
}

std::pair<Cloud, Cloud> Scans::thinned(double scale) const {
  const Survey source = surveys_[0].scaled(scale);
  Thinning thinning = thinning_for(source, surveys_[1], source_.view.dims);
  // The rows that stand for two voxels must be able to come within the tolerance.
  if (options_.tolerance > 0)
    thinning.voxel = std::max({std::min(thinning.voxel, options_.tolerance / 2), source.spacing(),
                               surveys_[1].spacing()});
  if (options_.voxel_size > 0) thinning = {options_.voxel_size, true};
  return Cloud::pair(source_, {thinning.voxel / scale, thinning.merge}, target_, thinning, job_);
}

void Scans::use(double scale) {
  if (scale != scale_) clouds_ = thinned(scale_ = scale);
}

Registration Scans::polished(const Hypothesis& found) const {
  const Pairing both = pair();
  const double believed = believed_score(both);
  IcpOptions close;
  close.max_distance = 2 * both.unit(),
  close.max_iterations = found.evidence.score() > believed - 1 ? 30 : 2;
  const Fit fit = descend(both, found.pose, 0, 0, close, job_, deadline_);
  Registration result = both.report(fit.pose, fit.curvature, options_.tolerance, job_);
  result.status = judge(both, fit.pose, believed, job_).status;
  if (result.status == Status::ok && found.rivalled) result.status = Status::underconstrained;
  result.method = options_.method == Method::automatic ? Method::clique : options_.method;
  return result;
}

}  // namespace congeal::points
