#include "cloud/closest.hpp"

#include "cloud/sampling.hpp"
#include "core/median.hpp"

namespace congeal::points {
namespace {

/// [J r]' W [J r], summed over the pairs.
using System = Eigen::Matrix<double, kernels::kPoseColumns, kernels::kPoseColumns>;

/// The pairs of one level, from the points that are selected to the error that they sum to.
class Partners {
 public:
  Partners(const Pairing& pair, int level, const IcpOptions& options, Job& job)
      : source_(pair.source(level)), target_(pair.target(level)), options_(options), job_(job) {
    if (options.sampling != Sampling::all && options.samples < source_.size()) {
      const std::vector<int> chosen =
          sample(source_, options.sampling, options.samples, options.seed);
      few_points_ = source_.points().select(chosen), few_normals_ = source_.normals.select(chosen);
    }
    // Scattered points have round covariances, which make GICP point to point.
    const bool round = options.metric == Metric::gicp && !pair.are_surfaces();
    pairs_.distance = kernels::Distance(round ? Metric::point : options.metric);
    pairs_.loss = kernels::Loss(options.weighting);
  }

  void match(const Matrix& pose, double limit) {
    target_.search(points(), pose, limit, forward_, job_);
    trim(forward_, points().size());
    if (options_.matching == Matching::one_way) return;
    source_.search(target_.points(), pose.inverse(), limit / scale_of(pose), backward_, job_);
    trim(backward_, target_.size());
  }

  /// Sets the knee of the loss from the errors at `pose`.
  void weigh(const Matrix& pose, const Pivot& pivot) {
    // With no floor, the planes that already fit would silence the few points that fix the rest.
    constexpr double kLeast = 0.5;  // In voxels.
    if (options_.weighting == Weighting::uniform) return;
    const double medians = options_.weighting == Weighting::huber ? 2 : 3.5;  // 1.35 or 2.4 sigma.
    if (errors_.empty()) pairs_.knee = 1, linearise(pose, pivot);
    const double usual = rough_quantile(errors_.data(), points().size(), 0.5);
    pairs_.knee = float(std::fmax(medians * medians * usual, std::pow(kLeast * target_.voxel, 2)));
  }

  System linearise(const Matrix& pose, const Pivot& pivot) {
    pairs_.pose = to_kernel(pose);
    for (int a = 0; a < 3; ++a) pairs_.pivot[a] = float(pivot.centre[a]);
    System upper = System::Zero();
    if (options_.matching == Matching::two_way) {
      pairs_.source = {source_.points().view(), source_.normals.view(), backward_.indices.data()};
      pairs_.target = {target_.points().view(), target_.normals.view(), nullptr};
      add_pairs(target_.size(), upper);
    }
    pairs_.source = {points().view(), (few_normals_.size() ? few_normals_ : source_.normals).view(),
                     nullptr};
    pairs_.target = {target_.points().view(), target_.normals.view(), forward_.indices.data()};
    add_pairs(points().size(), upper);
    return upper.selfadjointView<Eigen::Upper>();
  }

 private:
  const Coordinates& points() const { return few_points_.size() ? few_points_ : source_.points(); }

  void trim(Nearest& found, int size) const {
    if (options_.trim == 0) return;
    std::vector<double> squares;
    for (int i = 0; i < size; ++i) {
      if (found.indices[i] >= 0) squares.push_back(found.squares[i]);
    }
    const double most = quantile(std::move(squares), 1 - options_.trim);
    for (int i = 0; i < size; ++i) {
      if (found.squares[i] > most) found.indices[i] = -1;
    }
  }

  void add_pairs(int size, System& upper) {
    constexpr int kSide = kernels::kPoseColumns;
    std::vector<std::array<double, kSide*(kSide + 1) / 2>> sums((size + kChunk - 1) / kChunk);
    errors_.resize(kernels::padded(size));
    for_chunks(size, 6, job_, [&](int first, int last) {
      kernels::clouds().linearise(pairs_, first, last, errors_.data(), sums[first / kChunk].data());
    });
    for (const auto& chunk : sums) {
      for (int a = 0, k = 0; a < kSide; ++a) {
        for (int b = a; b < kSide; ++b) upper(a, b) += chunk[k++];
      }
    }
  }

  const Surface &source_, &target_;
  const IcpOptions& options_;
  Job& job_;
  Coordinates few_points_, few_normals_;
  Nearest forward_, backward_;
  kernels::Pairs pairs_{};
  std::vector<float> errors_;
};

/// The least-squares step, in units of how far it moves the points. `levers` is 0 where locked.
Step solve(const System& system, const Step& levers, double damping) {
  const Step scales = (levers.array() > 0).select(levers.cwiseInverse(), 0);
  Curvature curvature = scales.asDiagonal() * system.topLeftCorner<7, 7>() * scales.asDiagonal();
  curvature.diagonal().array() += damping * curvature.trace() + 1e-30;
  return -curvature.ldlt().solve(scales.cwiseProduct(system.topRightCorner<7, 1>()));
}

/// The weighted root-mean-square error of the pairs.
double error_of(const System& system) {
  return std::sqrt(system(7, 7) / (system.diagonal().head<3>().sum() + 1e-30));
}

/// Closest points slide along as the source moves, so steps fall short, or else swing between two
/// sets of pairs. The secant of the last two gives the factor that mends either (Barzilai and
/// Borwein 1988).
class Stride {
 public:
  explicit Stride(double most) : most_(most) {}

  Step operator()(const Step& step) {
    if (const double before = last_.squaredNorm(); before > 0) {
      const double kept = step.dot(last_) / before;
      if (kept < -0.5) most_ = std::max(0.7 * most_, 0.05);  // Ends a cycle of any length.
      factor_ = std::min(most_, factor_ / std::max(1 - kept, 0.4));
    }
    last_ = step;
    return factor_ * step;
  }

 private:
  double most_, factor_ = 1;
  Step last_ = Step::Zero();
};

}  // namespace

Fit iterate(const Pairing& pair, const Matrix& start, const Pass& pass, const IcpOptions& options,
            Job& job, const Deadline& deadline) {
  constexpr double kLeastDamping = 1e-7;  // Holds still what the geometry leaves free.
  constexpr double kWorse = 1.01;  // A smaller rise in the error comes of a few pairs changing.
  const double voxel = pair.target(pass.level).voxel, limit = pass.limit * voxel;
  Partners partners(pair, pass.level, options, job);
  Stride stride(options.metric == Metric::point ? 8 : 1.5);
  Fit fit{start};
  for (int i = 0; i < options.max_iterations && !fit.settled && !deadline.passed(); ++i) {
    const Pivot pivot = pair.pivot(fit.pose);
    partners.match(fit.pose, limit);
    partners.weigh(fit.pose, pivot);
    const System system = partners.linearise(fit.pose, pivot);

    const auto moved = [&](const Step& step) -> Matrix {
      return pivot.pose_of(step.cwiseQuotient(pivot.levers()), pair.dims()) * fit.pose;
    };
    const Step levers = pivot.levers().cwiseProduct(mask_of(pair.free));
    Step step = solve(system, levers, kLeastDamping);
    // On the same pairs a step seldom raises the error, so they are found anew (Fitzgibbon 2003).
    const auto overshoots = [&] {
      partners.match(moved(step), limit);
      return error_of(partners.linearise(moved(step), pivot)) > kWorse * error_of(system);
    };
    if (options.minimiser == Minimiser::levenberg_marquardt) {
      for (double damping = 1e-3; damping < 2 && overshoots(); damping *= 10)
        step = solve(system, levers, damping);
    }
    step = stride(step);
    // No pair says anything of a move beyond the limit, or of a large turn.
    step *= std::min({1.0, limit / step.norm(), pivot.radius / 2 / step.tail<4>().norm()});
    // Where the same points recur, the errors vanish and the pose can be exact.
    const double still =
        std::max(pass.still * std::min(voxel, 50 * error_of(system)), 1e-6 * pivot.radius);
    fit = {moved(step), system.topLeftCorner<7, 7>(), step.norm() < still};
  }
  return fit;
}

Fit descend(const Pairing& pair, const Matrix& start, int coarsest, int finest,
            const IcpOptions& options, Job& job, const Deadline& deadline) {
  constexpr double kRoughly = 0.03, kFinely = 0.01;  // In voxels.
  Fit fit{start};
  for (int level = coarsest; level >= finest; --level) {
    const double voxel = pair.unit() * pair.target(level).voxel;
    const double limit = options.max_distance > 0 ? options.max_distance / voxel : kUsualLimit;
    if (level > finest && limit < 1) continue;  // So coarse a level would have few pairs.
    fit = iterate(pair, fit.pose, {level, limit, level > 0 ? kRoughly : kFinely}, options, job,
                  deadline);
  }
  return fit;
}

}  // namespace congeal::points
