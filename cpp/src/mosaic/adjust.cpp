#include "mosaic/adjust.hpp"

#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "geometry/family.hpp"
#include "geometry/fit.hpp"

namespace congeal::mosaics {
namespace {

using Entries = std::vector<Eigen::Triplet<double>>;
using Poses = std::vector<Matrix>;

constexpr int kMost = 8;  // Parameters of one image.
constexpr int kMostSteps = 20, kMostDense = 32;
// In pixels. Misses count in full up to a knee, which falls from here, so that a loop closes before
// its ties are judged.
constexpr double kFirstKnee = 16, kTolerance = 0.01;
// A tie has half its weight at this many times the median squared miss.
constexpr double kOutlier = 8;
// By chance, a parameter lowers the sum of squared misses by about 1, in units of their variance.
constexpr double kWorthAParameter = 6;

const Family& family_of(Model model) {
  static const Family families[] = {{Model::translation, 2},
                                    {Model::rigid, 2},
                                    {Model::similarity, 2},
                                    {Model::affine, 2},
                                    {Model::homography, 2}};
  return families[int(model)];
}

double squared_miss(const Tie& tie, const Matrix& target_from_source) {
  const Eigen::Vector2d r = (map_point(target_from_source, tie.source) - tie.target).tail<2>();
  return std::max(r.dot(tie.information * r), 0.0);
}

Eigen::VectorXd solve(const Entries& lower, const Eigen::VectorXd& right) {
  const auto size = right.size();
  if (size <= kMostDense) {
    Eigen::MatrixXd dense = Eigen::MatrixXd::Zero(size, size);
    for (const auto& entry : lower) dense(entry.row(), entry.col()) += entry.value();
    return dense.llt().solve(right);
  }
  Eigen::SparseMatrix<double> sparse(size, size);
  sparse.setFromTriplets(lower.begin(), lower.end());
  return Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(sparse).solve(right);
}

// Images numbered from 0, which is the one that stays put.
class Problem {
 public:
  struct Edge {
    int source, target;
    const std::vector<Tie>* ties;
  };
  std::vector<const Sheet*> sheets;
  std::vector<Edge> edges;

  /// `start` gives the poses from which a smaller model sets out, given those of the full one.
  template <class Start>
  Poses fit_simplest(const Poses& poses, Model model, Start start, Job& job) const {
    Poses full = fit(poses, family_of(model), job);
    if (model == Model::translation) return full;
    const std::vector<double> squares = squared_misses(full);
    const double variance = std::max(median(squares), 1.0);
    const auto cost = [&](const std::vector<double>& misses) {
      double sum = 0;
      for (const double square : misses) sum += std::log1p(square / (kOutlier * variance));
      return kOutlier * sum;
    };
    for (const Model smaller : {Model::translation, Model::similarity}) {
      const double spared = family_of(model).size() - family_of(smaller).size();
      if (spared <= 0) break;
      Poses simple = fit(start(full, smaller), family_of(smaller), job);
      const double allowed = kWorthAParameter * spared * double(sheets.size() - 1);
      if (cost(squared_misses(simple)) < cost(squares) + allowed) return simple;
    }
    return full;
  }

 private:
  std::vector<double> squared_misses(const Poses& poses) const {
    std::vector<double> squares;
    for (const Edge& edge : edges) {
      const Matrix between = poses[edge.target].inverse() * poses[edge.source];
      for (const Tie& tie : *edge.ties) squares.push_back(squared_miss(tie, between));
    }
    return squares;
  }

  // From about [-1, 1] to an image's indices.
  Matrix frame(int image) const {
    const Point centre = sheets[image]->centre();
    return translation(centre) * scaling(Point::Constant(centre.norm() + 1));
  }

  // Adds an edge's share of the normal equations.
  void linearise(const Edge& edge, const Poses& poses, const Family& family, double knee,
                 double variance, Entries& lower, Eigen::VectorXd& right) const {
    const int n = family.size();
    const Matrix between = poses[edge.target].inverse() * poses[edge.source];
    const Matrix source = frame(edge.source), target = frame(edge.target);
    const Matrix before = between * source, unsource = source.inverse();
    const Matrix after = target.inverse() * between;
    Matrix flows[2 * kMost];
    for (int k = 0; k < n; ++k) {
      flows[k] = before * family.generators()[k] * unsource;
      flows[n + k] = -target * family.generators()[k] * after;
    }
    double hessian[2 * kMost][2 * kMost] = {}, gradient[2 * kMost] = {};
    for (const Tie& tie : *edge.ties) {
      const Eigen::Vector4d from = tie.source.homogeneous(), to = between * from;
      const Eigen::Vector2d at = to.segment<2>(1) / to[3], r = tie.target.tail<2>() - at;
      const double scale = kOutlier * variance + knee * knee * tie.information.trace();
      const Eigen::Matrix2d weight = tie.information / (1 + r.dot(tie.information * r) / scale);
      Eigen::Vector2d columns[2 * kMost];
      for (int a = 0; a < 2 * n; ++a) {
        const Eigen::Vector4d flow = flows[a] * from;
        columns[a] = (flow.segment<2>(1) - at * flow[3]) / to[3];
        const Eigen::Vector2d pulled = weight * columns[a];
        gradient[a] += pulled.dot(r);
        for (int b = 0; b <= a; ++b) hessian[a][b] += pulled.dot(columns[b]);
      }
    }
    const auto unknown = [&](int a) {
      return ((a < n ? edge.source : edge.target) - 1) * n + a % n;
    };
    for (int a = 0; a < 2 * n; ++a) {
      if (unknown(a) < 0) continue;
      right[unknown(a)] += gradient[a];
      // Damping holds what the ties leave free: shifts barely, and the rest to some pixels a step.
      const double radius = (a < n ? source : target)(1, 1);
      hessian[a][a] += (a % n < 2 ? 1e-9 : 1e-3) * radius * radius + 1e-10 * hessian[a][a];
      for (int b = 0; b <= a; ++b) {
        const int row = std::max(unknown(a), unknown(b)), col = std::min(unknown(a), unknown(b));
        if (col >= 0) lower.emplace_back(row, col, hessian[a][b]);
      }
    }
  }

  Poses fit(Poses poses, const Family& family, Job& job) const {
    const int n = family.size(), count = int(sheets.size());
    double knee = edges.size() > 1 ? kFirstKnee : 0;
    for (int steps = 0; steps < kMostSteps; ++steps, knee /= 4) {
      job.reach(0);
      const double variance = std::max(median(squared_misses(poses)), 1.0);
      Entries lower;
      Eigen::VectorXd right = Eigen::VectorXd::Zero((count - 1) * n);
      for (const Edge& edge : edges) linearise(edge, poses, family, knee, variance, lower, right);
      const Eigen::VectorXd step = solve(lower, right);
      if (!step.allFinite()) break;
      double longest = 0;
      for (int i = 1; i < count; ++i) {
        const Matrix own = frame(i);
        const Parameters change = step.segment((i - 1) * n, n);
        poses[i] = poses[i] * own * family.exp(change) * own.inverse();
        longest = std::max(longest, change.norm() * own(1, 1));
      }
      if (longest < kTolerance && knee < 0.1) break;
    }
    return poses;
  }
};

}  // namespace

void adjust(const Sheets& sheets, const Links& links, int fixed, Model model, Poses& poses,
            Job& job) {
  if (links.empty()) return;
  Problem problem;
  Poses starts;
  std::vector<int> numbers(sheets.size(), -1);
  const Matrix to_fixed = poses[fixed].inverse();
  const auto number = [&](int image) {
    if (numbers[image] < 0) {
      numbers[image] = int(starts.size());
      problem.sheets.push_back(&sheets[image]), starts.push_back(to_fixed * poses[image]);
    }
    return numbers[image];
  };
  number(fixed);
  for (const Link& link : links)
    problem.edges.push_back({number(link.source), number(link.target), &link.ties});

  const auto nearest = [&](Poses full, Model smaller) {
    const auto motion =
        smaller == Model::translation ? points::Model::translation : points::Model::similarity;
    full[0].setIdentity();
    for (std::size_t i = 1; i < full.size(); ++i) {
      points::PairSums sums;
      for (const Point& corner : problem.sheets[i]->corners())
        sums.add(corner, map_point(full[i], corner));
      full[i] = sums.fit(motion, 2);
    }
    return full;
  };
  const Poses found = problem.fit_simplest(starts, model, nearest, job);
  for (std::size_t i = 0; i < sheets.size(); ++i) {
    if (numbers[i] >= 0) poses[i] = found[numbers[i]];
  }
}

double fit_link(const Sheets& sheets, Link& link, Model model) {
  const Problem problem{{&sheets[link.target], &sheets[link.source]}, {{1, 0, &link.ties}}};
  const Poses start{Matrix::Identity(), link.target_from_source};
  Job job(kOneThread);
  link.target_from_source =
      problem.fit_simplest(start, model, [&](const Poses&, Model) { return start; }, job)[1];
  double moved = 0;
  for (const Tie& tie : link.ties) {
    const Point now = map_point(link.target_from_source, tie.source);
    moved = std::max(moved, (now - map_point(start[1], tie.source)).norm());
  }
  return moved;
}

double miss(const Link& link, const Matrix& target_from_source) {
  std::vector<double> squares;
  for (const Tie& tie : link.ties)
    squares.push_back(squared_miss(tie, target_from_source) / tie.information.trace());
  return std::sqrt(median(std::move(squares)));
}

}  // namespace congeal::mosaics
