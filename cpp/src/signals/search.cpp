// The global search: every lag, or by dynamic programming every chain of segments.
#include "image/product.hpp"
#include "signals/cubic.hpp"
#include "signals/fit.hpp"

namespace congeal::signals {
namespace {

using Costs = Eigen::ArrayXf;

/// The moves tried, from -half to half steps. A cost is minus a log probability.
struct Moves {
  Moves(int knots, double reach) : step(search_step(knots)), half(int(std::ceil(reach / step))) {}

  int size() const { return 2 * half + 1; }
  double operator[](double index) const { return (index - half) * step; }

  double step;
  int half;
};

/// So many `rows` of the model, from `first` on. Its ends repeat.
Sheet tabulate(const Problem& p, int first, int rows) {
  const Sheet& values = p.model.values;
  const int length = int(values.rows()), before = std::clamp(-first, 0, rows);
  const int inside = std::clamp(length - first - before, 0, rows - before);
  Sheet table(rows, values.cols());
  for (int c = 0; c < values.cols(); ++c) {
    const float* from = &values(0, c);
    float* to = std::fill_n(&table(0, c), before, from[0]);
    to = std::copy_n(from + first + before, inside, to);
    std::fill_n(to, rows - before - inside, from[length - 1]);
  }
  return table;
}

/// The squared misfit under each whole move from -most to most, each channel's offset aside.
Costs misfits(const Problem& p, int most) {
  const int size = whole_blocks(2 * most + 1), length = p.window.size();
  const Sheet table = tabulate(p, p.window.first - most, length + size);
  Costs costs(size);
  kernels::signals().misfits(traces(p.trial, p.window.first, length),
                             traces(table, 0, length + size), size, costs.data());
  return costs;
}

/// The misfit is as smooth as the model, so that of a half move is interpolated.
Costs shift_costs(const Problem& p, const Moves& moves) {
  const int most = (moves.half + 3) / 2;
  const Costs whole = misfits(p, most);
  const Cubic<float> halfway(0.5f);
  Costs costs = p.prior;
  for (int k = 0; k < moves.size(); ++k) {
    const int place = 2 * most - moves.half + k;
    const float* near = &whole[place / 2];
    costs[k] += (place % 2 ? blend(halfway.value, near) : *near) * float(0.5 / p.noise);
  }
  return costs;
}

/// For each knot and each of its moves, the least cost of a whole chain through it. `path` gets the
/// best chain.
std::vector<Costs> chain_costs(const Problem& p, const TimeMap& map, const Moves& moves,
                               std::vector<int>& path) {
  const int size = moves.size(), knots = map.knots();
  // Runs are summed in whole blocks, so the last needs one to spare.
  Eigen::ArrayXXf misfit =
      Eigen::ArrayXXf::Zero(size, p.window.size() + 1 + kernels::kBlock / size);
  const Sheet table = tabulate(p, p.window.first - moves.half, p.window.size() + size);
  for (int c = 0; c < p.trial.cols(); ++c) {
    for (int r = 0; r < p.window.size(); ++r) {
      const float value = p.trial(p.window.first + r, c);
      if (!std::isnan(value))
        misfit.col(r) += (table.col(c).segment(r, size).array() - value).square();
    }
  }
  misfit /= float(2 * p.noise);

  // A segment's cost, for each move of its first knot and each rise from that to the next knot's.
  struct Segment {
    int least;
    Eigen::ArrayXXf costs;
  };
  std::vector<Segment> segments;
  const auto each_rise = [&](Segment& segment, auto body) {
    for (int k = 0; k < segment.costs.cols(); ++k) {
      const int rise = segment.least + k, first = std::max(0, -rise), count = size - std::abs(rise);
      body(rise, first, count, segment.costs.col(k).segment(first, count));
    }
  };
  const Costs usual = p.prior / float(knots);
  std::vector<Costs> before(knots, Costs::Constant(size, INFINITY)), after = before;
  before[0] = usual;
  std::vector<std::ptrdiff_t> starts(p.window.size());
  Costs sums(whole_blocks(size));
  for (int k = 0; k + 1 < knots; ++k) {
    const double from = map.from[k], length = map.from[k + 1] - from;
    const int least = -std::min(size - 1, int(length * (1 - 1 / kMostStretch)));
    const int most = std::min(size - 1, int(length * (kMostStretch - 1)));
    const Span rows{std::max(p.window.first, int(std::ceil(from))),
                    std::min(p.window.last, int(std::ceil(map.from[k + 1])))};
    segments.push_back({least, Eigen::ArrayXXf(size, most - least + 1)});
    each_rise(segments[k], [&](int rise, int first, int count, auto costs) {
      const double slope = rise / length, strain = std::log(1 + slope) / kUsualStretch;
      for (int r = rows.first; r < rows.last; ++r) {
        starts[r - rows.first] =
            misfit.rows() * (r - p.window.first) + int(first + slope * (r - from) + 0.5);
      }
      kernels::signals().sum_runs(misfit.data(), starts.data(), rows.size(), whole_blocks(count),
                                  sums.data());
      costs = usual.segment(first + rise, count) + float(strain * strain / 2) + sums.head(count);
      auto ahead = before[k + 1].segment(first + rise, count);
      ahead = ahead.min(before[k].segment(first, count) + costs);
    });
  }
  after[knots - 1].setZero();
  before[knots - 1].minCoeff(&path[knots - 1]);
  for (int k = knots - 2; k >= 0; --k) {
    float best = INFINITY;
    each_rise(segments[k], [&](int rise, int first, int count, auto costs) {
      auto behind = after[k].segment(first, count);
      behind = behind.min(after[k + 1].segment(first + rise, count) + costs);
      const int move = path[k + 1] - rise;
      if (move < first || move >= first + count) return;
      const float cost = before[k][move] + costs[move - first];
      if (cost < best) best = cost, path[k] = move;
    });
  }
  for (int k = 0; k < knots; ++k) before[k] += after[k];
  return before;
}

}  // namespace

Eigen::ArrayXf prior_costs(int knots, double reach, double spread) {
  constexpr float kFreedom = 8;  // Student's t, so that a few trials may lie far from the rest.
  const Moves moves(knots, reach);
  const float most = float(moves[moves.size() - 1] / spread);
  return (kFreedom + 1) / 2 *
         (1 + Costs::LinSpaced(moves.size(), -most, most).square() / kFreedom).log();
}

Found search(const Problem& problem, const TimeMap& map) {
  const Moves moves(map.knots(), problem.reach);
  std::vector<int> path(map.knots());
  std::vector<Costs> costs;
  if (map.knots() > 1) {
    costs = chain_costs(problem, map, moves, path);
  } else {
    costs.emplace_back(shift_costs(problem, moves)).minCoeff(&path[0]);
  }

  // Keeps the products clear of denormal numbers, which are slow.
  constexpr float kNegligible = 30;
  const Costs index = Costs::LinSpaced(moves.size(), 0, float(moves.size() - 1));
  Found found{map, map, INFINITY};
  for (int k = 0; k < map.knots(); ++k) {
    Costs odds = (costs[k].minCoeff() - costs[k]).max(-kNegligible).exp();
    odds /= odds.sum();
    const float mean = (odds * index).sum(), variance = (odds * (index - mean).square()).sum();
    found.mode.to[k] = map.from[k] + moves[path[k]];
    found.mean.to[k] = map.from[k] + moves[mean];
    found.deviation = std::min(found.deviation, moves.step * std::sqrt(variance));
  }
  return found;
}

}  // namespace congeal::signals
