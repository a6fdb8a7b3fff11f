#include "cloud/survey.hpp"

#include <tuple>

#include "cloud/surface.hpp"
#include "core/random.hpp"
#include "spatial/middle.hpp"

namespace congeal::points {
namespace {

constexpr std::ptrdiff_t kFewRows = 256;  // Enough for a median.

/// One finite row from each of `most` equal runs of rows, if it has any. Within a run the start is
/// random, lest the step be the length of a scan line. Repeats are dropped, since scanners write
/// one point, usually the origin, for every missing return.
std::vector<Point> sample_rows(const PointsView& view, std::ptrdiff_t most) {
  const std::ptrdiff_t runs = std::min(view.count, most);
  Random random(0);
  std::vector<Point> sample;
  for (std::ptrdiff_t run = 0; run < runs; ++run) {
    const std::ptrdiff_t first = view.count * run / runs,
                         length = view.count * (run + 1) / runs - first;
    for (std::ptrdiff_t start = random.below(int(length)), i = 0; i < length; ++i) {
      const Point point = row_of(view, first + (start + i) % length);
      if (!point.allFinite()) continue;
      sample.push_back(point);
      break;
    }
  }
  std::sort(sample.begin(), sample.end(), [](const Point& a, const Point& b) {
    return std::tie(a[1], a[2], a[0]) < std::tie(b[1], b[2], b[0]);
  });
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  return sample;
}

}  // namespace

Point middle_of(const PointsView& view, const char* what) {
  const std::vector<Point> sample = sample_rows(view, kFewRows);
  require(!sample.empty(), what, " has no finite point");
  return median_point(sample);
}

bool is_line(const PointsView& view) {
  constexpr double kThin = 0.01;  // The width over the length.
  const std::vector<Point> sample = sample_rows(view, kFewRows);
  if (view.dims == 2 || sample.empty()) return false;
  // The sample is sorted, so these lie well apart and are no strays.
  const Point& start = sample[sample.size() / 4];
  const Point along = sample[3 * sample.size() / 4] - start;
  const auto is_off = [&](const Point& p) {
    return (p - start).cross(along).norm() > kThin * along.squaredNorm();
  };
  return std::size_t(std::count_if(sample.begin(), sample.end(), is_off)) <= sample.size() / 20;
}

Survey::Survey(const PointsView& view, const Point& middle, Job& job) : dims_(view.dims), rows_(1) {
  constexpr std::ptrdiff_t kSample = 1500;
  constexpr double kSame = 1e-5;  // Of the radius: nearer points are duplicates.
  const std::vector<Point> sample = sample_rows(view, kSample);
  const double radius = median_extent(sample, middle);
  if (!(radius > 0)) return;
  Surface few(thin(view_of(sample, dims_), {middle, radius}, kSame, job), 0);
  if (few.size() < 2) return;
  few.fit_planes(dims_, 0, job);

  // A neighbourhood is a disc or, in 2-D, a segment. The widest are strays, so they are capped.
  constexpr double kWide = 3;  // Times the median.
  const double widest = std::min(rough_quantile(few.reach.data(), few.size(), 0.9),
                                 kWide * rough_quantile(few.reach.data(), few.size(), 0.5));
  double measure = 0;
  for (int i = 0; i < few.size(); ++i) {
    const double reach = std::min<double>(few.reach[i], widest);
    measure += dims_ == 3 ? EIGEN_PI * reach * reach : 2 * reach;
  }
  measure /= std::min(kernels::fewest_neighbours(dims_), few.size()) - 1;
  count_ = few.size();
  voxel_ = radius * std::pow(measure / count_, 1.0 / (dims_ - 1));
  rows_ = count_ * double(view.count) / double(std::min(view.count, kSample));
}

double Survey::voxel_for(double count) const {
  return voxel_ * std::pow(count_ / count, 1.0 / (dims_ - 1));
}

}  // namespace congeal::points
