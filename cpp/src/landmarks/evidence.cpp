// A contrario (Desolneux, Moisan and Morel 2000). Were the target's points scattered at random with
// density rho in D dimensions, then of n source points the expected number of subsets of j that
// some pose fits with a squared error under S would be
//   C(n, j) * rho^j * (the volume of the poses) * (that of a ball of radius sqrt(S)),
// the ball having the D j dimensions of the residuals less those that the pose takes up.
#include "landmarks/evidence.hpp"

namespace congeal::points::landmarks {
namespace {

constexpr int kDensitySamples = 32, kLandingSamples = 512;
constexpr double kLanding = 3;     // In spacings: a point farther from the target has no chance.
constexpr double kScaleRange = 4;  // Of the log of a similarity's scale.
// A part of a set gets no credit for errors under these shares of the spacing and of a stated
// tolerance, since points on a grid and the rings of molecules coincide exactly by chance.
constexpr double kFinestSpacing = 0.01, kFinestTolerance = 0.1;
constexpr double kFinestWhole = 1e-5;  // In spacings, for a match of all of a set.
constexpr double kBothWhole = 2.5;     // In nats, set on unrelated sets of 3 to 10 points.

/// How many source points the pose puts among the target's.
double landed(const Problem& problem, const Match& match) {
  const int size = problem.source.size(), step = 1 + size / kLandingSamples;
  if (match.size() == size || size <= kDensitySamples) return size;
  double count = step > 1 ? 2 * step : 0;  // For what a sample may miss.
  for (int i = 0; i < size; i += step) {
    bool lands = false;
    problem.target.near(problem.partners[i], moved(match.pose, problem.source[i]),
                        kLanding * problem.target.spacing(), [&](int, double) { lands = true; });
    count += step * lands;
  }
  return std::clamp<double>(count, match.size(), size);
}

/// The mean outer product of the aligned source points with their partners, about their mean or
/// else the origin. It leaves out the noise that the two sides do not share.
Eigen::Matrix3d scatter(const Problem& problem, const Match& match, bool centred) {
  Point mean = Point::Zero();
  if (centred) {
    for (Pair pair : match.pairs) mean += problem.target[pair[1]];
    mean /= match.size();
  }
  Eigen::Matrix3d sum = Eigen::Matrix3d::Zero();
  for (const auto& [i, j] : match.pairs) {
    sum += (moved(match.pose, problem.source[i]) - mean) * (problem.target[j] - mean).transpose();
  }
  return (sum + sum.transpose()) / (2 * match.size());
}

}  // namespace

double evidence(const Problem& problem, const Match& match) {
  const Set& target = problem.target;
  const int size = match.size(), d = target.dimension();
  const bool whole = size == std::min(problem.source.usable(), target.usable());
  const bool turns = problem.model != Model::translation;
  const bool scales = problem.model == Model::similarity;
  // Any triangle fits its mirror image, so a part needs a point more.
  const int fewest = whole ? 2 : target.dims() + 1;
  if (size < fewest) return -INFINITY;

  // Lengths are in spacings.
  const double unit = target.spacing(), sources = landed(problem, match);
  const int samples = std::min(size, kDensitySamples);
  double log_density = -log_ball(d), log_peers = 0;
  for (int k = 0; k < samples; ++k) {
    const auto [i, j] = match.pairs[std::ptrdiff_t{k} * size / samples];
    log_density -= d * std::log(target.room(j, true) / unit) / samples;
    log_peers += std::log(problem.partners[i].size()) / samples;
  }
  const int levers = turns * d * (d - 1) / 2 + scales;
  const double pi = EIGEN_PI, turnings = !turns ? 1 : d == 3 ? 8 * pi * pi : d == 2 ? 2 * pi : 2;
  const double spread =
      scatter(problem, match, true).trace() / (unit * unit) * (d == 3 ? 2 / 3. : 1);
  const double log_poses =
      log_peers - log_density + std::log(problem.source.size() / sources * turnings) +
      scales * std::log(kScaleRange) + levers * std::log(std::max(spread, 1.0)) / 2;
  const double finest =
      std::max(kFinestSpacing, problem.derived ? 0 : kFinestTolerance * problem.tolerance / unit);

  // The closest pairs alone may say more, if the others are there by chance.
  std::vector<double> squares = problem.squares(match);
  std::sort(squares.begin(), squares.end());
  double best = -INFINITY, error = 0, log_subsets = 0;
  for (int j = 1; j <= size; ++j) {
    error += squares[j - 1] / (unit * unit);
    log_subsets += std::log((sources - j + 1) / j);
    const double free = d * (j - 1.0) - levers;
    if (free < 1 || (j < size && (2 * j < size || j <= target.dims()))) continue;
    const double least = whole && j == size ? kFinestWhole : finest;
    const double log_fit =
        log_ball(free) + free / 2 * std::log(std::max(error, free * least * least));
    best = std::max(best, -(log_subsets + j * log_density + log_poses +
                            (d + levers) * std::log(j) / 2 + log_fit));
  }
  // With no point left over on either side, the count above is far too high.
  const bool both = whole && problem.source.usable() == target.usable();
  return best + both * kBothWhole;
}

bool fixes_motion(const Problem& problem, const Match& match) {
  if (problem.model == Model::translation) return true;
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  solver.computeDirect(scatter(problem, match, problem.model != Model::rotation),
                       Eigen::EigenvaluesOnly);
  const Point spreads = solver.eigenvalues().cwiseMax(0);
  // How firmly the pairs resist the turn that moves them least. Noise about a line does a little,
  // by chance, and less as the pairs grow in number.
  const double lever = problem.target.dims() == 2 ? spreads.sum() : spreads[0] + spreads[1];
  const double chance = std::max(0.1, 1.5 / std::sqrt(std::max(match.size() - 2.5, 0.1)));
  constexpr double kRounding = 1e-7;  // Of the eigenvalues.
  constexpr double kWide = 0.015;     // Points an eighth as wide as they are long are no line.
  return lever > std::clamp(chance * match.error / match.size(), kRounding * spreads[2],
                            kWide * spreads[2]);
}

Status weigh(const Problem& problem, const Match& match, double searches) {
  const int fewest =
      problem.model == Model::translation || problem.model == Model::rotation ? 2 : 3;
  if (std::min(problem.source.usable(), problem.target.usable()) < fewest) {
    return Status::underconstrained;
  }
  if (!(evidence(problem, match) >= kEnoughEvidence + std::log(searches))) return Status::no_match;
  return fixes_motion(problem, match) ? Status::ok : Status::underconstrained;
}

}  // namespace congeal::points::landmarks
