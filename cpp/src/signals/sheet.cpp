#include "signals/sheet.hpp"

#include "signals/cubic.hpp"

namespace congeal::signals {

double TimeMap::operator()(double time) const {
  if (knots() == 1) return time + (to[0] - from[0]);
  const auto k = std::upper_bound(from.begin() + 1, from.end() - 1, time) - from.begin() - 1;
  return to[k] + (time - from[k]) * ((to[k + 1] - to[k]) / (from[k + 1] - from[k]));
}

TimeMap TimeMap::in_rows(const Set& set) const {
  TimeMap map = *this;
  for (auto* times : {&map.from, &map.to}) {
    for (double& time : *times) time = (time - set.origin) / set.step;
  }
  return map;
}

TimeMap TimeMap::in_time(const Set& set) const {
  TimeMap map = *this;
  for (auto* rows : {&map.from, &map.to}) {
    for (double& row : *rows) row = set.origin + row * set.step;
  }
  return map;
}

Sheet sample(const Sheet& sheet, const TimeMap& map) {
  const int rows = int(sheet.rows());
  Sheet out(rows, sheet.cols());
  // A shift has the same weights everywhere, so the columns are done as one, and their ends mended.
  const double move = std::floor(map(0));
  const bool shift = map.knots() == 1 && std::abs(move) < rows;
  if (shift) {
    const Cubic<float> cubic(float(map(0) - move));
    const auto by = Eigen::Index(move), last = sheet.size() - std::max<Eigen::Index>(0, by + 2);
    const float* from = sheet.data();
    for (Eigen::Index k = std::max<Eigen::Index>(0, 1 - by); k < last; ++k) {
      out.data()[k] = cubic.inside(from + k + by);
    }
  }
  for (int r = 0; r < rows; ++r) {
    if (shift && r + move >= 1 && r + move < rows - 2 && known(out, r)) continue;
    const double place = map(r);
    if (!(place >= 0 && place <= rows - 1 && known(sheet, int(place)))) {
      out.row(r).setConstant(NAN);
      continue;
    }
    const Cubic<float> cubic(float(place - int(place)));
    for (int c = 0; c < sheet.cols(); ++c) out(r, c) = cubic(&sheet(0, c), int(place), rows);
  }
  return out;
}

Set aligned(const Set& set, const std::vector<TimeMap>& maps) {
  Set out{{}, set.weights, set.window, set.origin, set.step};
  for (int i = 0; i < set.size(); ++i) {
    out.sheets.push_back(sample(set.sheets[i], maps[i].in_rows(set).inverse()));
    centre(out.sheets[i], set.window);
  }
  return out;
}

void centre(Sheet& sheet, Span rows) {
  int count = 0;
  for (int r = rows.first; r < rows.last; ++r) count += known(sheet, r);
  for (int c = 0; c < sheet.cols() && count > 0; ++c) {
    const auto part = sheet.col(c).segment(rows.first, rows.size()).array();
    const float sum = count == rows.size() ? part.sum() : (part == part).select(part, 0).sum();
    sheet.col(c).array() -= sum / float(count);
  }
}

float turned_product(const Sheet& a, const Sheet& b, int turn) {
  const auto rest = a.rows() - turn;
  return a.topRows(turn).cwiseProduct(b.bottomRows(turn)).sum() +
         a.bottomRows(rest).cwiseProduct(b.topRows(rest)).sum();
}

std::vector<Sheet> group_means(const Set& set, int count, Span rows) {
  std::vector<Sheet> sums;
  std::vector<Eigen::VectorXf> shares;
  for (int i = 0, turn = 0; i < set.size(); ++i) {
    if (set.weights[i] == 0) continue;
    if (turn < count) {
      sums.push_back(Sheet::Zero(rows.size(), set.channels()));
      shares.push_back(Eigen::VectorXf::Zero(rows.size()));
    }
    const int group = turn++ % count;
    sums[group] += set.weights[i] * zeroed(set.sheets[i].middleRows(rows.first, rows.size()));
    for (int r = 0; r < rows.size(); ++r) {
      shares[group][r] += known(set.sheets[i], rows.first + r) ? set.weights[i] : 0;
    }
  }
  for (std::size_t g = 0; g < sums.size(); ++g) sums[g].array().colwise() /= shares[g].array();
  return sums;
}

}  // namespace congeal::signals
