#include "match/hough.hpp"

#include <algorithm>
#include <numeric>

#include "core/random.hpp"
#include "core/require.hpp"

namespace congeal::points {
namespace {

// Votes are binned in several grids, each shifted along the diagonal. An edge on one axis can cut a
// cluster narrower than the shift in only one grid, so with a grid more than there are axes, some
// bin holds it whole (Chan 1998).
constexpr int kAxes = 7, kGrids = kAxes + 1;
constexpr float kBin = 4;  // In tolerances.
// A crowded bin may hold votes that do not agree, so more are tried than are wanted.
constexpr int kSeedsPerPeak = 4;
constexpr int kShifts = 3;  // Steps of mean shift from a seed.

/// The same pose by its other quaternion.
template <class Vote>
Vote twin(Vote vote) {
  vote.template tail<4>() *= -1;
  return vote;
}

/// Counts by key, with open addressing.
class Bins {
 public:
  explicit Bins(std::size_t most) : bins_(most + most / 2 + 1) {}

  int& operator[](std::uint64_t key) {
    const auto tag = std::uint32_t(key) | 1;
    std::size_t at = (key >> 32) * bins_.size() >> 32;
    while (bins_[at].tag && bins_[at].tag != tag) at = at + 1 < bins_.size() ? at + 1 : 0;
    bins_[at].tag = tag;
    return bins_[at].count;
  }

 private:
  struct Bin {
    std::uint32_t tag = 0;
    int count = 0;
  };
  std::vector<Bin> bins_;
};

/// The quaternion's last part follows from the others, and is left out.
template <class Vote>
std::uint64_t key_of(const Vote& vote, int grid) {
  constexpr double kOffset = 1e12;  // Makes truncation round down.
  std::uint64_t key = 0;
  for (int axis = 0; axis < kAxes; ++axis) {
    const double exact = vote[axis] / kBin + (grid + 0.5) / kGrids;
    const double place = std::min(kOffset, std::max(-kOffset, exact));  // Unlike clamp, never NaN.
    key = (key + std::int64_t(place + kOffset)) * 0x9e3779b97f4a7c15;
  }
  return Random::mix(key);
}

}  // namespace

Hough::Hough(Model model, int dims, const Point& centre, double radius, double tolerance)
    : model_(model),
      dims_(dims),
      centre_(centre),
      tolerance_(tolerance),
      lever_(std::max(radius / tolerance, 1.0)) {}

void Hough::vote(const Matrix& pose) {
  require(size() < kMostVotes, "the Hough accumulator is limited to ", kMostVotes,
          " votes; give labels, fewer points or a smaller tolerance, or use the method \"ransac\"");
  Eigen::Matrix3d linear = pose.topLeftCorner<3, 3>();
  const Point landing = linear * centre_ + pose.topRightCorner<3, 1>();
  const double scale = model_ == Model::similarity ? linear.row(2).norm() : 1;
  linear.bottomRows(dims_) /= scale;
  const Eigen::Quaterniond turn(linear);
  Vote vote;
  vote << (landing / tolerance_).cast<float>(), float(lever_ * std::log(scale)),
      (std::copysign(2 * lever_, turn.w()) * turn.coeffs()).cast<float>();
  votes_.push_back(vote);
}

Matrix Hough::pose_of(const Vote& vote) const {
  const Eigen::Vector4d turn = vote.tail<4>().cast<double>().normalized();
  Eigen::Matrix3d linear = Eigen::Quaterniond(turn).toRotationMatrix();
  linear.bottomRows(dims_) *= std::exp(vote[3] / lever_);
  if (model_ == Model::rotation) return linear_map(linear);
  return translation(tolerance_ * vote.head<3>().cast<double>() - linear * centre_) *
         linear_map(linear);
}

/// For each vote, the count of the fullest bin that it falls in.
std::vector<int> Hough::crowding(Job& job) const {
  // Near a half turn the two quaternions of a pose are both close to w = 0, so both are binned.
  std::vector<int> wrapped;
  for (int i = 0; i < size(); ++i) {
    if (votes_[i][kAxes] < 1) wrapped.push_back(i);
  }
  std::vector<int> most(size());
  std::vector<const int*> counts(size());
  for (int grid = 0; grid < kGrids; ++grid) {
    Bins bins(size() + wrapped.size());
    for (int i = 0; i < size(); ++i) counts[i] = &++bins[key_of(votes_[i], grid)];
    for (int i : wrapped) ++bins[key_of(twin(votes_[i]), grid)];
    for (int i = 0; i < size(); ++i) most[i] = std::max(most[i], *counts[i]);
    job.reach(0);
  }
  return most;
}

std::vector<Hough::Peak> Hough::peaks(int most, Job& job) const {
  const std::vector<int> crowd = crowding(job);
  std::vector<int> seeds(size());
  std::iota(seeds.begin(), seeds.end(), 0);
  std::stable_sort(seeds.begin(), seeds.end(), [&](int a, int b) { return crowd[a] > crowd[b]; });

  std::vector<Peak> peaks;
  std::vector<char> taken(size());
  std::vector<int> nearby;
  for (int seed : seeds) {
    if (std::ptrdiff_t(peaks.size()) >= std::ptrdiff_t{kSeedsPerPeak} * most) break;
    if (taken[seed]) continue;
    Vote mean = votes_[seed];
    const auto facing = [&](int i) {
      return votes_[i].tail<4>().dot(mean.tail<4>()) < 0 ? twin(votes_[i]) : votes_[i];
    };
    nearby.clear();
    for (int i = 0; i < size(); ++i) {
      if ((votes_[i] - mean).head<4>().squaredNorm() > kBin * kBin || taken[i]) continue;
      if ((facing(i) - mean).squaredNorm() <= kBin * kBin) nearby.push_back(i);
    }
    // Mean shift. A wide window climbs from the edge of a peak, and a narrow one finds its top.
    std::vector<int> voters;
    for (int step = 0; step <= kShifts; ++step) {
      const float window = step < kShifts ? kBin / 2 : 1;
      std::vector<int> inside;
      Eigen::Matrix<double, 8, 1> sum = Eigen::Matrix<double, 8, 1>::Zero();
      for (int i : nearby) {
        if ((facing(i) - mean).squaredNorm() > window * window) continue;
        inside.push_back(i), sum += facing(i).cast<double>();
      }
      if (inside.empty()) break;
      mean = (sum / double(inside.size())).cast<float>();
      if (step < kShifts) voters = std::move(inside);
    }
    taken[seed] = true;
    for (int i : voters) taken[i] = true;
    peaks.push_back({pose_of(mean), std::move(voters)});
    job.reach(0);
  }
  std::stable_sort(peaks.begin(), peaks.end(),
                   [](const Peak& a, const Peak& b) { return a.voters.size() > b.voters.size(); });
  if (int(peaks.size()) > most) peaks.resize(most);
  return peaks;
}

}  // namespace congeal::points
