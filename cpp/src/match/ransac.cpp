#include "congeal/ransac.hpp"

#include "match/consensus.hpp"

namespace congeal::points {
namespace {

/// As allFinite, which would read the point as a vector straight after it was written in parts.
bool is_finite(const Point& p) { return 0 * p[0] + 0 * p[1] + 0 * p[2] == 0; }

/// The rows that are finite on both sides, best first if they have a quality.
std::vector<int> usable_rows(const PointsView& source, const PointsView& target,
                             const double* quality) {
  std::vector<int> rows(source.count);
  std::size_t count = 0;
  for (int i = 0; i < source.count; ++i) {
    rows[count] = i;
    count += is_finite(row_of(source, i)) && is_finite(row_of(target, i));
  }
  rows.resize(count);
  if (!quality) return rows;
  const auto rated = [&](int i) { return !std::isnan(quality[i]); };
  std::stable_sort(rows.begin(), std::stable_partition(rows.begin(), rows.end(), rated),
                   [&](int a, int b) { return quality[a] > quality[b]; });
  return rows;
}

}  // namespace

Registration ransac(const PointsView& source, const PointsView& target,
                    const RansacOptions& options) {
  check_views(source, target);
  const int dims = source.dims;
  const Model model = options.model.value_or(dims == 2 ? Model::homography : Model::rigid);
  require(source.count == target.count, "source has ", source.count, " rows but target has ",
          target.count, "; row i must match row i. For sets with no matches, use register");
  require(model != Model::homography || dims == 2,
          "the model \"homography\" is for 2-D points; for 3-D, the widest is \"affine\"");
  require(options.threshold > 0 && std::isfinite(options.threshold),
          "threshold must be a positive distance, not ", options.threshold);
  require(options.confidence > 0 && options.confidence <= 1,
          "confidence must be above 0 and at most 1, not ", options.confidence);
  require(options.max_iterations > 0, "max_iterations must be at least 1");
  Job job(options.execution);
  const Deadline deadline(options.time_limit);

  const std::vector<int> rows = usable_rows(source, target, options.quality);
  const Draws draws{options.max_iterations, options.confidence, options.seed};
  const Consensus found = find_consensus(
      source, target, rows, {model, dims, options.threshold, options.quality != nullptr, draws},
      job, deadline);
  job.reach(1);

  Registration result;
  result.status = found.status, result.rmse = found.rmse;
  result.method = Method::ransac, result.tolerance = options.threshold;
  if (found.inliers.empty()) return result;
  result.transform = to_transform(found.pose, dims);
  result.overlap = double(found.inliers.size()) / rows.size();
  result.correspondences.resize(found.inliers.size());
  std::transform(found.inliers.begin(), found.inliers.end(), result.correspondences.begin(),
                 [&](int i) { return std::array{rows[i], rows[i]}; });
  if (options.quality) std::sort(result.correspondences.begin(), result.correspondences.end());
  return result;
}

}  // namespace congeal::points
