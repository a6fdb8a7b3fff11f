#include "series/graph.hpp"

#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/median.hpp"
#include "joint/inputs.hpp"
#include "joint/together.hpp"

namespace congeal::series {
namespace {

// Up to this gap every node is linked. Beyond it, gaps double, and links overlap by half.
constexpr std::size_t kMostDenseGap = 4;
constexpr double kLeastOverlap = 0.4;
// Longer links are not tried once fewer than this share hold.
constexpr double kLeastHolding = 0.25;
// A link has half its weight if it misses by this many times the median, and some pixels more.
constexpr double kOutlier = 3, kLeastOutlier = 0.3;
// No link counts as better than one with a score of 0.99, unless it is known.
constexpr double kLeastDoubt = 0.02, kKnownWeight = 1e4;
constexpr int kRounds = 3;
// Degrees. Within so few of its start, a link needs no search of rotations.
constexpr double kMostTurn = 7;

struct Link {
  std::size_t first, second;
  Matrix first_from_second;
  double weight = 0, score = 0;
};

double overlap(const Grid& first, const Grid& second, const Matrix& first_from_second) {
  const auto middle = [](const Grid& grid) -> Point {
    return (to_point(grid.shape) - Point::Ones()) / 2;
  };
  const Point offset = map_point(first_from_second, middle(second)) - middle(first);
  return (1 - offset.array().abs() / to_point(first.shape).array()).max(0.0).prod();
}

class Graph {
 public:
  Graph(std::vector<Node>& nodes, const Frame& frame, const CongealOptions& options)
      : nodes_(nodes), family_(family_of(frame.grid(), options)), pixel_(frame.pixel(0)) {
    pairwise_.model = options.model, pairwise_.criterion = options.criterion;
    pairwise_.features = options.features, pairwise_.clusters = options.clusters;
    pairwise_.lock = locked_on(frame.grid(), options);
    pairwise_.reference = 0;
    for (std::size_t b = 1; b < nodes.size(); ++b) {
      if (together(b - 1, b)) links_.push_back({b - 1, b, rough(b - 1, b), kKnownWeight});
    }
  }

  // The links worth trying at a gap, each with its start. The first node is often the reference, or
  // like it, so it is also tried with the last.
  std::vector<Link> propose(std::size_t gap, bool tighten) const {
    std::vector<Link> links;
    for (std::size_t b = std::min(gap, nodes_.size() - 1); b < nodes_.size(); ++b) {
      const std::size_t a = b - std::min(gap, b);
      const bool due = gap <= kMostDenseGap || a % (gap / 2) == 0;
      if (together(a, b) && !(tighten && due)) continue;
      const int strays = nodes_[a].stray + nodes_[b].stray;
      if (!together(a, b) && strays > (gap <= kMostDenseGap) + (gap == 1)) continue;
      const Matrix start = together(a, b) ? placed(a).inverse() * placed(b) : rough(a, b);
      if (overlap(nodes_[a].picture.grid, nodes_[b].picture.grid, start) > kLeastOverlap) {
        links.push_back({a, b, start});
      } else if (!together(a, b) && (a == 0 || b + 1 == nodes_.size())) {
        links.push_back({a, b, Matrix::Identity()});
      }
    }
    return links;
  }

  void measure(Link& link) const {
    const ImageView &first = nodes_[link.first].picture, &second = nodes_[link.second].picture;
    CongealOptions options = pairwise_;
    options.init = {Transform(family_.dims()),
                    to_transform(link.first_from_second, family_.dims())};
    Job job(kOneThread);
    options.max_rotation = kMostTurn;
    CongealResult fit = fit_onto(first.grid, {first, second}, options, job);
    if (fit.status[1] != Status::ok && !together(link.first, link.second)) {
      options.set_bounds({});
      fit = fit_onto(first.grid, {first, second}, options, job);
    }
    link.first_from_second = to_matrix(fit.transforms[1]), link.score = fit.scores[1];
    // The inverse of the variance of its error, up to a factor.
    const double signal = link.score * link.score;
    link.weight = (fit.status[1] == Status::ok) * signal / (1 + kLeastDoubt - signal) *
                  overlap(first.grid, second.grid, link.first_from_second);
  }

  // Returns whether the link holds. If it joins two pieces, the second is moved to meet the first.
  bool add(const Link& link) {
    for (const std::size_t i : {link.first, link.second})
      nodes_[i].score = std::max(nodes_[i].score, link.score);
    if (!(link.weight > 0)) return false;
    links_.push_back(link);
    if (together(link.first, link.second)) return true;
    const Matrix move = miss(link);
    const int from = nodes_[link.second].piece, to = nodes_[link.first].piece;
    for (Node& node : nodes_) {
      if (node.piece == from) node.piece = to, node.move = move * node.move;
    }
    return true;
  }

  // Reweighted least squares, in which every parameter has the same Laplacian.
  void relax() {
    const auto count = Eigen::Index(nodes_.size());
    for (int round = 0; round < kRounds && !links_.empty(); ++round) {
      std::vector<Parameters> misses;
      std::vector<double> lengths;
      for (const Link& link : links_) {
        const Matrix wanted = miss(link);
        const Point centre =
            map_point(placed(link.second), to_point(nodes_[link.second].picture.grid.shape) / 2);
        misses.push_back(family_.deviation(wanted));
        lengths.push_back(
            family_.deviation(translation(-centre) * wanted * translation(centre)).norm() / pixel_);
      }
      const double scale = kOutlier * median(lengths) + kLeastOutlier;
      std::vector<Eigen::Triplet<double>> entries;
      Eigen::MatrixXd pulls = Eigen::MatrixXd::Zero(count, family_.size());
      for (Eigen::Index i = 0; i < count; ++i) entries.emplace_back(i, i, 1e-9);  // The gauge.
      for (std::size_t k = 0; k < links_.size(); ++k) {
        const auto a = int(links_[k].first), b = int(links_[k].second);
        // At first only the links that made the pieces fit, which does not make them right.
        const double weight = links_[k].weight / (1 + std::pow(lengths[k] / scale, round ? 2 : 1));
        entries.insert(entries.end(), {{a, a, weight}, {b, b, weight}, {b, a, -weight}});
        pulls.row(a) -= weight * misses[k], pulls.row(b) += weight * misses[k];
      }
      Eigen::SparseMatrix<double> laplacian(count, count);
      laplacian.setFromTriplets(entries.begin(), entries.end());
      const Eigen::MatrixXd steps =
          Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(laplacian).solve(pulls);
      for (Eigen::Index i = 0; i < count; ++i)
        nodes_[i].move = family_.exp(steps.row(i)) * nodes_[i].move;
    }
  }

 private:
  bool together(std::size_t a, std::size_t b) const { return nodes_[a].piece == nodes_[b].piece; }
  Matrix placed(std::size_t i) const { return nodes_[i].move * nodes_[i].place; }
  Matrix rough(std::size_t a, std::size_t b) const {
    return nodes_[a].place.inverse() * nodes_[b].place;
  }
  // The move of the second node that would satisfy a link.
  Matrix miss(const Link& link) const {
    return placed(link.first) * link.first_from_second * placed(link.second).inverse();
  }

  std::vector<Node>& nodes_;
  const Family family_;
  const double pixel_;
  CongealOptions pairwise_;
  std::vector<Link> links_;
};

}  // namespace

void link_up(std::vector<Node>& nodes, const Frame& frame, const CongealOptions& options) {
  Graph graph(nodes, frame, options);
  Job job(options.execution);
  bool tighten = true;
  for (std::size_t gap = 1, last = 0; last + 1 < nodes.size();) {
    std::vector<Link> links = graph.propose(gap, tighten);
    job.parallel_for(links.size(), 20.0 * nodes[0].picture.grid.size(),
                     [&](std::size_t k) { graph.measure(links[k]); });
    double held = 0;
    for (const Link& link : links) held += graph.add(link);
    if (gap > 1 && held > 0) graph.relax();
    tighten &= gap < kMostDenseGap || held >= kLeastHolding * links.size();
    last = std::exchange(gap, gap < kMostDenseGap ? gap + 1 : 2 * gap);
    job.reach(1 - 1.0 / gap);
  }
}

}  // namespace congeal::series
